//! The `/settings/accounts/:name` page, on which an admin hands a person's sessions over or erases
//! their account, after seeing what that affects.

use engine::AccountHoldings;
use leptos::prelude::*;
use leptos_meta::Title;
use protocol::{SessionSummary, text::count};

use crate::{
    FormPostResult, IntoErasedView, escape_for_url,
    form::{Confirm, Form, FormState, Select, result_banner},
    page::PageError,
    parts::as_choice,
};

/// The number of sessions that are listed by their titles.
const MAX_LISTED: usize = 200;

pub(crate) async fn page(name: String) -> Result<AnyView, PageError> {
    let engine = crate::request::engine()?;
    engine.require_admin()?;
    let accounts = engine.team().accounts().await?;
    let is_done = matches!(FormPostResult::in_this_request(), FormPostResult::Done { .. });
    let is_erased = is_done && accounts.iter().all(|account| account.name != name);
    let forms = if is_erased {
        None
    } else {
        let holdings = engine.team().holdings(&name).await?;
        let others = accounts
            .into_iter()
            .filter(|account| account.active && account.name != holdings.account.name);
        let download = crate::link(format!("/api/v1/accounts/{}/data", escape_for_url(&name)));
        Some(view! {
            <p><a class="button" href=download>"Download it"</a></p>
            <section><h2>"Hand over"</h2>{hand_over_form(&holdings, others.map(|account| account.name).collect())}</section>
            <section><h2>"Erase"</h2>{erase_form(&holdings)}</section>
        })
    };
    Ok(view! {
        <Title text=format!("The data of {name}") />
        <div class="settings">
            <p class="label"><a href=crate::link("/settings")>"Settings"</a></p>
            <h1>{format!("The data of {name}")}</h1>
            {result_banner()}
            {forms}
        </div>
    }
    .erased())
}

fn form_state(holdings: &AccountHoldings, action: &str) -> FormState {
    let path = format!("/settings/accounts/{}", escape_for_url(&holdings.account.name));
    FormState::page(&path, |form| form.get("action") == action)
}

fn session_count(holdings: &AccountHoldings) -> u64 {
    (holdings.sessions.len() + holdings.private_sessions) as u64
}

fn session_items(AccountHoldings { sessions, private_sessions, .. }: &AccountHoldings) -> AnyView {
    let item = |session: &SessionSummary| {
        let metadata = &session.metadata;
        let notes = [
            metadata.decision.is_some().then_some(" · has a decision"),
            metadata.keep.then_some(" · marked to keep"),
            metadata.in_trash.then_some(" · in the trash"),
        ];
        view! { <li dir="auto">{session.heading()} <strong>{notes.into_iter().flatten().collect::<String>()}</strong></li> }
    };
    let rest = [
        (sessions.len().saturating_sub(MAX_LISTED), "further session"),
        (*private_sessions, "private session"),
    ];
    let rest = rest.into_iter().filter(|(number, _)| *number > 0);
    let rest = rest.map(|(number, noun)| view! { <li>{count(number as u64, noun)}</li> });
    (sessions.iter().rev().take(MAX_LISTED).map(item).collect_view(), rest.collect_view()).erased()
}

fn hand_over_form(holdings: &AccountHoldings, colleagues: Vec<String>) -> AnyView {
    if session_count(holdings) == 0 {
        return view! { <p class="faint">"They have no sessions."</p> }.erased();
    }
    let state = form_state(holdings, "hand_over");
    let mut choices = vec![(String::new(), "Choose a colleague".to_owned())];
    choices.extend(colleagues.into_iter().map(as_choice));
    let name = holdings.account.name.clone();
    let sessions = count(session_count(holdings), "session");
    let listed = ("listed", holdings.fingerprint.clone());
    let items = session_items(holdings);
    view! {
        <Form state class="stack">
            <input type="hidden" name="name" value=name />
            <Select name="to" label="Give their sessions, private ones too, to" choices />
            <Confirm summary="Hand them over" button=format!("Hand over {sessions}") value="hand_over" listed open=state.has_come_back()>{items}</Confirm>
        </Form>
    }
    .erased()
}

fn erase_form(holdings: &AccountHoldings) -> AnyView {
    if holdings.account.active {
        return view! { <p class="faint">"To erase their data, deactivate the account first."</p> }
            .erased();
    }
    let state = form_state(holdings, "erase");
    let name = holdings.account.name.clone();
    let button = format!("Erase {name} and {}", count(session_count(holdings), "session"));
    let comments =
        format!("Their comments, on {}", count(holdings.commented_sessions as u64, "session"));
    let listed = ("listed", holdings.fingerprint.clone());
    let items = session_items(holdings);
    view! {
        <Form state>
            <input type="hidden" name="name" value=name />
            <Confirm summary="Erase for good" button value="erase" listed open=state.has_come_back()>
                <li>"The account, with its studies, stars, share links, tokens and background"</li>
                <li>{comments}</li>
                {items}
            </Confirm>
        </Form>
    }
    .erased()
}
