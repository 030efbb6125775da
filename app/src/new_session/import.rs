//! The banner that offers to import the sessions of the earlier Bun tool that modelrunner replaces.

use leptos::prelude::*;
use protocol::text::count;

use crate::{
    form::{Form, FormState},
    page::PageError,
};

#[server(name = ImportSessions, prefix = "/page-data", endpoint = "import")]
async fn import_sessions() -> Result<(), PageError> {
    let engine = crate::request::engine()?;
    engine.require_write_access()?;
    let mut outcome = Ok(());
    for export in engine.legacy().legacy_sessions_to_import().await? {
        outcome = outcome.and(engine.archive().import(export, None).await.map(drop));
    }
    Ok(outcome?)
}

#[component]
pub(super) fn ImportOffer(sessions: usize) -> impl IntoView {
    let is_done = RwSignal::new(false);
    let state = FormState::function::<ImportSessions>(move |()| is_done.set(true));
    view! {
        <div hidden=is_done>
            <Form state class="callout offer">
                <span>{format!("This machine has {} from the original tool. Importing leaves their files as they are.", count(sessions as u64, "session"))}</span>
                <button class="button">"Import"</button>
            </Form>
        </div>
        <p class="callout good" role="status" hidden=move || !is_done.get()>"They are in " <a href=crate::link("/archive")>"the archive"</a> " now."</p>
    }
}
