//! The Forward menu, which copies, prints or downloads a session's answer.

use leptos::prelude::*;

use super::live::LiveSession;
use crate::{IntoErasedView, browser};

/// The class on `<body>` that makes the browser print only the answer.
const PRINT_ANSWER_CLASS: &str = "prints-answer";

#[component]
pub(super) fn ForwardMenu(live: LiveSession) -> impl IntoView {
    let can_be_forwarded = live.memo(transcript::Transcript::can_be_forwarded);
    let address = move |name: &str| crate::link(format!("/s/{}/download/{name}", live.id()));
    let has_failed = RwSignal::new(false);
    let copy = move |click: leptos::ev::MouseEvent| {
        let button = event_target(&click);
        let address = address("answer.md");
        leptos::task::spawn_local(async move {
            let copied = browser::get(&address).await.map(|text| browser::copy(button, &text));
            has_failed.set(copied.is_none());
        });
    };
    let print = |_| {
        if let Some(body) = document().body() {
            body.set_class_name(PRINT_ANSWER_CLASS);
        }
        drop(window().print());
    };
    Effect::new(|| {
        window_event_listener(leptos::ev::afterprint, |_| {
            if let Some(body) = document().body() {
                body.set_class_name("");
            }
        });
    });
    view! {
        <details name="tools" class="forward" hidden=move || !can_be_forwarded.get()>
            <summary class="icon-forward">"Forward"</summary>
            <ul class="sheet menu">
                <li class="scripted"><button type="button" class="icon-copy" on:click=copy>"Copy it as text"</button></li>
                <li class="scripted"><button type="button" class="icon-print" on:click=print>"Print it"</button></li>
                <li><a class="icon-download" href=address("brief.html") download="">"Save it as a brief"</a></li>
                <li class="error" hidden=move || !has_failed.get()>"It was not copied, since the server cannot be reached."</li>
            </ul>
        </details>
    }
    .erased()
}
