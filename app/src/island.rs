//! Islands. An island is the one interactive part of a page: the server sends its HTML together
//! with the data that it was rendered from, and the browser hydrates it.

use leptos::prelude::*;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    CurrentUserContext, activity,
    measuring::{runners, study},
    new_session,
    page::UnsentText,
    session::{self, fork},
};

/// The data of an interactive page. Each implementation has its own WebAssembly module, so that no
/// page has to load the code of all of them.
pub(crate) trait Island: Serialize + DeserializeOwned + 'static {
    /// The name of the entry point in the `frontend` crate that hydrates this page.
    #[cfg(feature = "ssr")]
    const MODULE: &str;

    fn view(self) -> AnyView;

    /// Returns the page's title, and whether its content changes without user action.
    #[cfg(feature = "ssr")]
    fn title(&self) -> (String, bool);
}

impl Island for session::SessionPageData {
    #[cfg(feature = "ssr")]
    const MODULE: &str = "session";

    fn view(self) -> AnyView {
        session::view(self)
    }

    #[cfg(feature = "ssr")]
    fn title(&self) -> (String, bool) {
        (self.title(), self.is_active())
    }
}

/// The data of any island other than the session page. These islands share one WebAssembly module.
#[derive(Serialize, Deserialize)]
pub(crate) enum NonSessionIsland {
    New(Box<new_session::NewSessionPageData>),
    Activity(protocol::QueueOverview),
    Runners(runners::SubagentFilesPageData),
    Study(Box<study::StudyPageData>),
    Fork(Box<fork::ForkPageData>),
}

impl Island for NonSessionIsland {
    #[cfg(feature = "ssr")]
    const MODULE: &str = "pages";

    fn view(self) -> AnyView {
        match self {
            Self::New(page) => new_session::view(*page),
            Self::Activity(activity) => activity::view(activity),
            Self::Runners(page) => runners::view(page),
            Self::Study(results) => study::view(*results),
            Self::Fork(page) => fork::view(*page),
        }
    }

    #[cfg(feature = "ssr")]
    fn title(&self) -> (String, bool) {
        match self {
            Self::New(_) => ("New session".to_owned(), false),
            Self::Activity(_) => ("Activity".to_owned(), false),
            Self::Runners(_) => ("Runners".to_owned(), false),
            Self::Fork(_) => ("Fork".to_owned(), false),
            Self::Study(results) => {
                let listing = &results.study.listing;
                (protocol::text::headline(&listing.title, 60), listing.is_active())
            }
        }
    }
}

/// Everything that the server embeds in a page as JSON so that the browser can hydrate its island.
#[derive(Serialize, Deserialize)]
pub(crate) struct IslandHydrationData<T> {
    island: T,
    visitor: CurrentUserContext,
    unsent: UnsentText,
}

impl<T: Island> IslandHydrationData<T> {
    pub fn view(self) -> AnyView {
        provide_context(self.visitor);
        crate::sending::provide_submission_count();
        crate::form::provide_drafts();
        provide_context(self.unsent);
        self.island.view()
    }
}

#[cfg(feature = "ssr")]
pub(crate) fn page<T: Island>(island: T) -> AnyView {
    use crate::IntoErasedView;

    let (title, is_active) = island.title();
    if is_active {
        crate::request::reload_if_not_live();
    }
    let unsent = use_context().unwrap_or_default();
    let data = IslandHydrationData { island, visitor: crate::visitor::visitor(), unsent };
    // Escaping `<` prevents the JSON from closing its `<script>` element.
    let json = serde_json::to_string(&data).unwrap_or_default().replace('<', "\\u003c");
    view! {
        <leptos_meta::Title text=title />
        <div id="island" data-module=T::MODULE>{data.view()}</div>
        <script id="seed" type="application/json" inner_html=json></script>
    }
    .erased()
}
