//! Type erasure for views that keeps the WebAssembly small.
//!
//! Leptos's `into_any` generates a second hydration path for every view, which only lazy routes
//! use. That code would make up a fifth of the download.

use leptos::prelude::*;

/// Converts a view into an `AnyView`. Use `erased` in place of Leptos's `into_any`.
pub(crate) trait IntoErasedView: RenderHtml {
    #[allow(clippy::disallowed_methods)]
    fn erased(self) -> AnyView {
        #[cfg(feature = "hydrate")]
        return eager::Eager(self.into_owned()).into_any();
        #[cfg(not(feature = "hydrate"))]
        self.into_any()
    }
}

impl<T: RenderHtml> IntoErasedView for T {}

#[cfg(feature = "hydrate")]
mod eager {
    use leptos::{
        attr::{Attribute, any_attribute::AnyAttribute},
        prelude::*,
        tachys::{
            hydration::Cursor,
            view::{Position, PositionState},
        },
    };

    /// A wrapper that delegates to a Leptos view, except for `hydrate_async`, whose default
    /// implementation only calls `hydrate`.
    pub struct Eager<T>(pub T);

    impl<T: Render> Render for Eager<T> {
        type State = T::State;

        fn build(self) -> Self::State {
            self.0.build()
        }

        fn rebuild(self, state: &mut Self::State) {
            self.0.rebuild(state);
        }
    }

    impl<T: AddAnyAttr> AddAnyAttr for Eager<T> {
        type Output<A: Attribute> = T::Output<A>;

        fn add_any_attr<A: Attribute>(self, attribute: A) -> Self::Output<A> {
            self.0.add_any_attr(attribute)
        }
    }

    impl<T: RenderHtml + 'static> RenderHtml for Eager<T> {
        type AsyncOutput = T::AsyncOutput;
        type Owned = Self;

        const MIN_LENGTH: usize = T::MIN_LENGTH;
        const EXISTS: bool = T::EXISTS;

        fn dry_resolve(&mut self) {
            self.0.dry_resolve();
        }

        fn resolve(self) -> impl Future<Output = Self::AsyncOutput> + Send {
            self.0.resolve()
        }

        fn to_html_with_buf(
            self,
            buffer: &mut String,
            position: &mut Position,
            escape: bool,
            mark_branches: bool,
            attributes: Vec<AnyAttribute>,
        ) {
            self.0.to_html_with_buf(buffer, position, escape, mark_branches, attributes);
        }

        fn hydrate<const FROM_SERVER: bool>(
            self,
            cursor: &Cursor,
            position: &PositionState,
        ) -> Self::State {
            self.0.hydrate::<FROM_SERVER>(cursor, position)
        }

        fn into_owned(self) -> Self {
            self
        }
    }
}
