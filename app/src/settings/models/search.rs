//! The part of the Models page that sets up a search service.

use engine::SearchServiceDescription;
use leptos::prelude::*;
use protocol::SearchServiceKind;

use super::forms::{PATH, key_field};
use crate::{HtmlFormValues, IntoErasedView, sending::IdempotencyField};

/// Renders the section. `refused` is what was typed into its form, if the server has just refused it.
pub(super) fn section(
    service: Option<SearchServiceDescription>,
    refused: Option<&HtmlFormValues>,
) -> AnyView {
    let status = match &service {
        Some(SearchServiceDescription { status: Ok(destination), .. }) => format!("Every seat's queries go to {destination}."),
        Some(SearchServiceDescription { status: Err(reason), .. }) => format!("No seat can search. {reason}"),
        None => "Seats on Anthropic, OpenAI, OpenRouter, Claude Code and Codex use their provider's own search. \
                 A search service takes its place, and lets every other model search too."
            .to_owned(),
    };
    let controls = if service.as_ref().is_some_and(|service| service.is_in_config) {
        view! { <p class="faint">"It is set under [web] in config.toml."</p> }.erased()
    } else {
        form(service.is_some(), refused)
    };
    view! { <section id="search"><h2>"Web search"</h2><p>{status}</p>{controls}</section> }.erased()
}

fn form(is_set: bool, refused: Option<&HtmlFormValues>) -> AnyView {
    let typed = |field: &str| refused.map(|form| form.get(field).to_owned()).unwrap_or_default();
    let chosen = typed("search").parse().unwrap_or(SearchServiceKind::Searxng);
    let choice = |kind: &SearchServiceKind| {
        view! {
            <label class="chip"><input type="radio" name="search" value=kind.as_str() checked=*kind == chosen />{kind.title()}</label>
        }
    };
    view! {
        <details open=refused.is_some()>
            <summary>{if is_set { "Change or remove the search service" } else { "Add a search service" }}</summary>
            <form class="stack" method="post" action=crate::link(PATH) aria-label="Search service">
                <IdempotencyField name="once" />
                <fieldset class="field"><legend>"Service"</legend><div class="chips">{SearchServiceKind::ALL.iter().map(choice).collect_view()}</div></fieldset>
                <div class="fields">
                    <label class="field"><span>"Address, for SearXNG"</span><input type="text" name="search_url" value=typed("search_url") placeholder="http://localhost:8888" autocomplete="off" /></label>
                    {key_field("Key, for Brave or Tavily", "Paste it here")}
                </div>
                <p class="faint">"Results are stored with each session. Check that your plan allows that."</p>
                <div class="actions">
                    <button class="button primary" name="action" value="search">"Test and use it"</button>
                    {is_set.then(|| view! { <button class="button bad" name="action" value="remove_search">"Remove it"</button> })}
                </div>
            </form>
        </details>
    }
    .erased()
}
