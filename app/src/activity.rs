//! The `/activity` page, which shows the running and waiting sessions, and the worker processes
//! that run them.

use leptos::prelude::*;
use protocol::{ActiveSession, QueueOverview, SessionState, WorkerStatus, text::count};

use crate::{
    IntoErasedView,
    form::{Form, FormState},
    page::{PageError, polled_signal, reload},
    parts::{MessageText, SessionRow},
    session::SteerSession,
    visitor::visitor,
};

#[server(name = LoadActivity, prefix = "/page-data", endpoint = "activity")]
pub(crate) async fn load() -> Result<QueueOverview, PageError> {
    Ok(crate::request::engine()?.activity().await?)
}

pub(crate) fn view(initial: QueueOverview) -> AnyView {
    let activity = polled_signal(initial, load);
    let content = move || {
        let QueueOverview { sessions, running_unseen, workers } = activity.get();
        let (running, waiting) = sessions
            .into_iter()
            .partition(|pending| pending.session.state == SessionState::Running);
        let hidden_note = (running_unseen > 0).then(|| {
            format!("Colleagues have {} running.", count(running_unseen.into(), "private session"))
        });
        view! {
            <SessionGroup heading="Running" sessions=running empty="Nothing is running." hidden_note activity />
            <SessionGroup heading="Waiting" sessions=waiting empty="Nothing is waiting." hidden_note=None activity />
            <Workers workers />
        }
    };
    view! { <h1>"Activity"</h1> {content} }.erased()
}

#[component]
fn SessionGroup(
    heading: &'static str,
    sessions: Vec<ActiveSession>,
    empty: &'static str,
    hidden_note: Option<String>,
    activity: RwSignal<QueueOverview>,
) -> impl IntoView {
    let remark = hidden_note.or(sessions.is_empty().then(|| empty.to_owned()));
    let visitor = visitor();
    let row = |ActiveSession { session, why }| {
        let may_steer =
            visitor.is_admin || (visitor.may_write && session.metadata.owner == visitor.name);
        let id = (may_steer
            && session.state != SessionState::Running
            && session.metadata.study.is_none())
        .then(|| session.id.to_string());
        view! {
            <SessionRow session why>{id.map(|id| view! {
                <Form state={FormState::function::<SteerSession>(move |()| reload(activity, load()))}>
                    <input type="hidden" name="form[id]" value=id />
                    <button class="button" name="form[action]" value="dequeue">"Take it off the queue"</button>
                </Form>
            })}</SessionRow>
        }
    };
    view! {
        <section>
            <h2 class="label">{heading}</h2>
            {remark.map(|text| view! { <p class="faint">{text}</p> })}
            <ul class="sessions">{sessions.into_iter().map(row).collect_view()}</ul>
        </section>
    }
}

#[component]
fn Workers(workers: Vec<WorkerStatus>) -> impl IntoView {
    let is_empty = workers.is_empty();
    let row = |WorkerStatus { name, backends, running, slots }| {
        view! {
            <li>
                <strong>{name}</strong>
                <span class="faint">{format!("{running} of {slots} slots in use")}</span>
                <p class="faint">{backends.join(", ")}</p>
            </li>
        }
    };
    view! {
        <section>
            <h2 class="label">"Workers"</h2>
            {is_empty.then(|| view! { <p class="callout"><MessageText text="No worker is running. Start one with `modelrunner worker`." /></p> })}
            <ul class="sessions">{workers.into_iter().map(row).collect_view()}</ul>
        </section>
    }
}
