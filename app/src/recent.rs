//! The list of sessions in the sidebar. The server renders the list, and each page polls for it
//! every few seconds, which also detects when the server is unreachable.

use leptos::prelude::*;

use crate::page::PageError;

/// The name of the window event that triggers an immediate refresh of the sidebar's session list.
const REFRESH_EVENT: &str = "recent-outdated";

/// Returns the sidebar's session list as HTML. `path` is the current page's path, whose session is
/// highlighted.
#[server(name = LoadRecent, prefix = "/page-data", endpoint = "recent")]
pub(crate) async fn load(path: String) -> Result<String, PageError> {
    use protocol::{SessionState, SessionSummary, archive::SessionFilter};

    const MAX_IN_GROUP: usize = 12;

    let engine = crate::request::engine()?;
    let unfinished = engine.unfinished().await?;
    let filter = SessionFilter { limit: Some(MAX_IN_GROUP as u32), ..SessionFilter::default() };
    let newest =
        engine.archive().list(&filter).await?.sessions.into_iter().map(|found| found.session);
    let ended: Vec<SessionSummary> =
        newest.filter(|session| unfinished.iter().all(|other| other.id != session.id)).collect();
    let (running, waiting): (Vec<_>, Vec<_>) =
        unfinished.into_iter().partition(|session| session.state == SessionState::Running);
    let row = |session: &SessionSummary| {
        let address = crate::link(format!("/s/{}", session.id));
        let status = session.state.status();
        let current = path.contains(session.id.as_str()).then_some("page");
        let word = (status != protocol::Status::Completed).then(|| status.as_str());
        view! {
            <a href=address aria-current=current>
                <span dir="auto">{protocol::text::headline(&session.heading(), 80)}</span>
                {session.is_fork.then(|| view! { <span class="faint">"fork"</span> })}
                {word.map(|word| view! { <span class=format!("status {word}")>{word}</span> })}
            </a>
        }
    };
    let group = |(heading, sessions): (&'static str, Vec<SessionSummary>)| {
        let rows = sessions.iter().take(MAX_IN_GROUP).map(row).collect_view();
        (!sessions.is_empty()).then(|| view! { <p class="label">{heading}</p> {rows} })
    };
    let groups = [("Running", running), ("Waiting", waiting), ("Recent", ended)];
    let empty = groups.iter().all(|(_, sessions)| sessions.is_empty());
    let empty = empty.then(|| view! { <p class="faint">"Your sessions will be listed here."</p> });
    Ok((groups.map(group), empty).to_html().replace("<!>", ""))
}

/// Refreshes the sidebar's session list at once, so that it agrees with the session on the page.
pub(crate) fn refresh() {
    drop(web_sys::Event::new(REFRESH_EVENT).and_then(|event| window().dispatch_event(&event)));
}

#[cfg(feature = "hydrate")]
pub(crate) fn start_polling() -> Option<()> {
    use crate::browser;

    let list = browser::find("#recent")?;
    let notice = browser::find("#disconnected")?;
    let shown = std::rc::Rc::new(std::cell::RefCell::new(list.inner_html()));
    let poll = move || {
        let list = list.clone();
        let notice = notice.clone();
        let shown = shown.clone();
        if document().hidden() {
            return;
        }
        wasm_bindgen_futures::spawn_local(async move {
            let response = load(location().pathname().unwrap_or_default()).await;
            notice.set_hidden(response.is_ok());
            match response {
                // The list is not replaced while a link is hovered or focused, since the link would
                // move or lose the focus.
                Ok(_) if browser::find("#recent a:is(:hover, :focus)").is_some() => {}
                Ok(html) if *shown.borrow() != html => {
                    list.set_inner_html(&html);
                    shown.replace(html);
                }
                Ok(_) => {}
                Err(error) => notice.set_text_content(Some(&format!(
                    "Disconnected. {error} This page may be out of date."
                ))),
            }
        });
    };
    set_interval(poll.clone(), std::time::Duration::from_secs(4));
    window_event_listener_untyped(REFRESH_EVENT, move |_| poll());
    Some(())
}
