//! Sending the answer on to someone: as text, on paper, or as a file.

use leptos::prelude::*;

use super::live::Live;
use crate::{Erase, browser};

/// The class with which only the answer is printed.
const ANSWER_ONLY: &str = "prints-answer";

#[component]
pub(super) fn Forward(live: Live) -> impl IntoView {
    let can_be_forwarded = live.memo(transcript::Transcript::can_be_forwarded);
    let address = move |name: &str| crate::link(format!("/s/{}/download/{name}", live.id()));
    let has_failed = RwSignal::new(false);
    let copy = move |click: leptos::ev::MouseEvent| {
        let button = event_target(&click);
        let address = address("answer.md");
        leptos::task::spawn_local(async move {
            has_failed.set(
                browser::get(&address)
                    .await
                    .and_then(|text| browser::copy(button, &text))
                    .is_none(),
            );
        });
    };
    let print = |_| {
        for body in document().body().iter() {
            body.set_class_name(ANSWER_ONLY);
        }
        drop(window().print());
    };
    Effect::new(|| {
        window_event_listener(leptos::ev::afterprint, |_| {
            document().body().iter().for_each(|body| body.set_class_name(""))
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
