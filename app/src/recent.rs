//! The sessions in the sidebar. The server renders them, and a page asks again every few seconds,
//! which also tells it when the server is gone.

use leptos::prelude::*;

use crate::page::PageError;

/// A window event.
const OUTDATED: &str = "recent-outdated";

/// As HTML. `path` is that of the page, whose own session is marked.
#[server(name = LoadRecent, prefix = "/page-data", endpoint = "recent")]
pub(crate) async fn load(path: String) -> Result<String, PageError> {
    use protocol::{SessionSummary, State, archive::SessionFilter};

    const MAX_IN_GROUP: usize = 12;

    let engine = crate::request::engine()?;
    let going = engine.unfinished().await?;
    let filter = SessionFilter { limit: Some(MAX_IN_GROUP as u32), ..SessionFilter::default() };
    let newest = engine.archive().list(&filter).await?.sessions.into_iter().map(|it| it.session);
    let ended: Vec<SessionSummary> =
        newest.filter(|it| going.iter().all(|other| other.id != it.id)).collect();
    let (running, waiting): (Vec<_>, Vec<_>) =
        going.into_iter().partition(|it| it.state == State::Running);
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

/// Has the page ask now, so that the sidebar agrees with the session beside it.
pub(crate) fn refresh() {
    drop(web_sys::Event::new(OUTDATED).and_then(|event| window().dispatch_event(&event)));
}

#[cfg(feature = "hydrate")]
pub(crate) fn keep_fresh() -> Option<()> {
    use crate::browser;

    let list = browser::find("#recent")?;
    let notice = browser::find("#disconnected")?;
    let shown = std::rc::Rc::new(std::cell::RefCell::new(list.inner_html()));
    let look = move || {
        let list = list.clone();
        let notice = notice.clone();
        let shown = shown.clone();
        if document().hidden() {
            return;
        }
        wasm_bindgen_futures::spawn_local(async move {
            let answer = load(location().pathname().unwrap_or_default()).await;
            notice.set_hidden(answer.is_ok());
            match answer {
                // A link must not move from under a pointer, or lose the focus.
                Ok(_) if browser::find("#recent a:is(:hover, :focus)").is_some() => {}
                Ok(html) if *shown.borrow() != html => {
                    list.set_inner_html(&html);
                    shown.replace(html);
                }
                Ok(_) => {}
                Err(why) => notice.set_text_content(Some(&format!(
                    "Disconnected. {why} This page may be out of date."
                ))),
            }
        });
    };
    set_interval(look.clone(), std::time::Duration::from_secs(4));
    window_event_listener_untyped(OUTDATED, move |_| look());
    Some(())
}
