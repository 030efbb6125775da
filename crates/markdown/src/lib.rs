//! Models' Markdown, parsed as they mean it, and rendered as HTML that can run nothing and load
//! nothing.
//!
//! Pages and the check of quotations both start from [`parse`], so they agree on what a text says.
//! Rendering as HTML needs the feature `html`.

mod formulas;
#[cfg(feature = "html")]
mod html;
mod masking;
#[cfg(feature = "html")]
mod mathml;
mod parse;
pub mod terminal;

#[cfg(feature = "html")]
pub use self::html::render;
pub use self::parse::parse;
