//! Parses the Markdown that models write, and renders it for a terminal or as HTML that cannot run
//! scripts or load resources.
//!
//! Page rendering and quotation checking both start from [`parse`], so they agree on what a text
//! says. Rendering as HTML needs the feature `html`.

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
