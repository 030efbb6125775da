//! The list of sources that a turn cites, each with the result of verifying it.

use leptos::prelude::*;
use protocol::Citation;

use super::live::LiveSession;
use crate::IntoErasedView;

pub(super) fn sources(live: LiveSession, sources: Vec<Citation>) -> Option<AnyView> {
    let row = |source: &Citation| {
        let passage = match source {
            Citation::Document { document, quote, found: true, .. } => {
                live.passage_address(document, quote)
            }
            _ => None,
        };
        view! {
            <li class:unfound=!source.is_confirmed()>
                <a href=passage dir="auto">{source.subject()}</a> " " <span>{source.outcome()}</span>
            </li>
        }
    };
    (!sources.is_empty()).then(|| view! { <ul class="cited" aria-label="Sources">{sources.iter().map(row).collect_view()}</ul> }.erased())
}
