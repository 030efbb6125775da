//! The part of the Models page that sets up a search service.

use engine::SearchServiceDescription;
use leptos::prelude::*;
use protocol::SearchServiceKind;

use super::forms::PATH;
use crate::{
    IntoErasedView,
    form::{Confirm, Form, FormState, Input, initial_value},
    settings::fields::KeyInput,
};

pub(super) fn section(service: Option<SearchServiceDescription>) -> AnyView {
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
        form(service.is_some())
    };
    view! { <section id="search"><h2>"Web search"</h2><p>{status}</p>{controls}</section> }.erased()
}

fn form(is_set: bool) -> AnyView {
    let state = FormState::page(PATH, |form| form.get("action").ends_with("search"));
    let choice = |kind: &SearchServiceKind| {
        let chosen = initial_value("search").parse().unwrap_or(SearchServiceKind::Searxng);
        view! {
            <label class="chip"><input type="radio" name="search" value=kind.as_str() checked=*kind == chosen />{kind.title()}</label>
        }
    };
    view! {
        <details open=state.has_come_back()>
            <summary>{if is_set { "Change or remove the search service" } else { "Add a search service" }}</summary>
            <Form state class="stack" label="Search service">
                <fieldset class="field"><legend>"Service"</legend><div class="chips">{SearchServiceKind::ALL.iter().map(choice).collect_view()}</div></fieldset>
                <div class="fields">
                    <Input name="search_url" label="Address, for SearXNG" placeholder="http://localhost:8888" autocomplete="off" />
                    <KeyInput label="Key, for Brave or Tavily" placeholder="Paste it here" />
                </div>
                <p class="faint">"Results are stored with each session. Check that your plan allows that."</p>
                <p><button class="button primary" name="action" value="search">"Test and use it"</button></p>
                {is_set.then(|| view! { <Confirm summary="Remove" button="Remove the search service" value="remove_search"><li>"Its stored address and key"</li></Confirm> })}
            </Form>
        </details>
    }
    .erased()
}
