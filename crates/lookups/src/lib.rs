//! The read-only tools with which seats look things up: in a repository or a folder, and on the
//! web. modelrunner runs them itself for every backend. They start no program and never touch the
//! machine's files, so they need no sandbox.
//!
//! The engine decides which tools a seat has, counts its calls, and stores what they find.

mod addresses;
mod files;
mod large_context;
mod listing;
mod page;
mod search;
mod tools;

pub use self::{
    addresses::{KnownAddresses, PrivateAddresses, canonical_address},
    files::{list_files, read_file, search_files},
    large_context::{bundle_large_context, fit_context, outline},
    page::{fetch_page, page_portion, with_absolute_links},
    search::{SearchService, search_results_text},
    tools::{LookUp, ToolSelection},
};
