//! The `/settings` page. Its forms post to the page's own URL, and their `action` field says which
//! form was submitted.

pub(crate) mod account;
pub(crate) mod audit;
mod background;
pub(crate) mod code_hosts;
pub(crate) mod dismissals;
mod fields;
pub(crate) mod models;
mod own;
mod people;
pub(crate) mod retention;
mod spending;
pub(crate) mod webhooks;

use leptos::prelude::*;
use leptos_meta::Title;

use crate::{IntoErasedView, form::result_banner, page::PageError};

pub(crate) async fn page(month: Option<String>) -> Result<AnyView, PageError> {
    let engine = crate::request::engine()?;
    // Only a user who signed in through the browser can list API tokens.
    let tokens = engine.team().tokens().await.ok();
    let spent = engine.team().own_spending().await?;
    let own_cap = engine.caller().account().and_then(|account| account.monthly_cap_usd);
    let background = background::section(&engine).await?;
    let team = if engine.caller().is_admin() {
        let accounts = engine.team().accounts().await?;
        let invitations = engine.team().invitations().await?;
        let spent =
            engine.team().spending(month.as_deref().filter(|month| !month.is_empty())).await?;
        Some((
            view! {
                <section>
                    <h2>"For the team"</h2>
                    <ul class="rules places">
                        <li><a href=crate::link("/settings/models")>"Models"</a> <span class="faint">"Add or test a model"</span></li>
                        <li><a href=crate::link("/settings/code-hosts")>"Code hosts"</a> <span class="faint">"Review pull requests, and post to them"</span></li>
                        <li><a href=crate::link("/settings/webhooks")>"Webhooks"</a> <span class="faint">"Tell a chat or a program when a session ends"</span></li>
                        <li><a href=crate::link("/settings/retention")>"Retention"</a> <span class="faint">"Delete old sessions"</span></li>
                        <li><a href=crate::link("/settings/dismissals")>"Dismissed findings"</a> <span class="faint">"What reviews leave out, on every branch"</span></li>
                        <li><a href=crate::link("/settings/audit")>"Audit log"</a> <span class="faint">"Who did what"</span></li>
                    </ul>
                </section>
            },
            people::people(accounts, invitations),
            spending::spending(spent),
        ))
    } else {
        None
    };
    Ok(view! {
        <Title text="Settings" />
        <div class="settings">
            <h1>"Settings"</h1>
            {result_banner()}
            {background}
            {own::appearance()}
            {tokens.map(|tokens| (own::account(spent, own_cap, &engine.host().config.sign_in), own::tokens(tokens)))}
            {team}
        </div>
    }
    .erased())
}
