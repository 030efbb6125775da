//! The control bar of a session page, with the session's status and the buttons that steer it.

use leptos::{html, prelude::*};
use protocol::{ControlRequest, Pause, SeatId, SessionState};
use transcript::Transcript;

use super::{
    attention::NotifyButton,
    following::AutoScroll,
    live::LiveSession,
    outline::current_round,
    steering::{ExtraFilePicker, OverrideFields, SteerSession},
};
use crate::{
    IntoErasedView,
    files::FormFiles,
    form::{Form, FormState, Input, Select},
    page::unsent_text,
    parts::{LocalTime, MessageText, escape_html},
    sending::IdempotencyField,
};

const SEND_NOTE: (&str, &str) = ("note", "Send note");
const QUICK_REPLY: (&str, &str) = ("question", "Quick reply");
/// The maximum length of an open question on its "Reply to" button.
const MAX_QUESTION_CHARS: usize = 110;

/// Returns the label of the text box, and each available button's action and label. The first
/// button is the main one.
fn available_actions(transcript: &Transcript) -> (&'static str, Vec<(&'static str, &'static str)>) {
    let judged = transcript.mode.has_verdict();
    let wrap_up = ("wrap_up", if judged { "Wrap up with an answer" } else { "Wrap up" });
    let (label, mut buttons) = match &transcript.state {
        state if state.is_active() && transcript.open_question.is_some() => {
            ("Your next follow-up, once this one is answered", vec![QUICK_REPLY, ("stop", "Stop")])
        }
        state if state.is_active() => {
            let pause = if transcript.control_request == Some(ControlRequest::Pause) {
                ("resume", "Do not pause")
            } else {
                ("pause", "Pause")
            };
            let label = if super::rows::is_last_turn(transcript) {
                "A note. No seat has a turn left in which to read it"
            } else {
                "A note that every seat sees from its next turn"
            };
            let is_waiting = !transcript.awaited_seats().is_empty();
            let finish = if is_waiting { ("answer_now", "Answer now") } else { wrap_up };
            (label, vec![SEND_NOTE, pause, finish, ("stop", "Stop")])
        }
        SessionState::Paused { reason: Pause::Guidance } => (
            "Guidance for the seats, if you have any",
            vec![("resume", "Go on"), wrap_up, ("stop", "Stop")],
        ),
        SessionState::Completed { .. } if !transcript.mode.can_continue() => {
            ("Ask about this review", vec![QUICK_REPLY])
        }
        SessionState::Completed { .. } => {
            let everyone =
                if transcript.mode.has_rounds() { "Ask everyone again" } else { "Continue" };
            let mut buttons = vec![QUICK_REPLY, ("continue", everyone)];
            if judged && transcript.verdict().is_none() {
                buttons.push(("verdict", "Write an answer"));
            }
            ("Ask a follow-up", buttons)
        }
        SessionState::Failed { seat: Some(SeatId::Judge), .. } => {
            ("A note, if you have one", vec![("resume", "Try the answer again")])
        }
        SessionState::Paused { .. } => {
            ("A note, if you have one", vec![("resume", "Resume"), wrap_up, ("stop", "Stop")])
        }
        _ if transcript.round() > 0 => (
            "A note for the models, or a question for a quick reply",
            vec![("resume", "Resume"), wrap_up, QUICK_REPLY],
        ),
        _ => ("A note, if you have one", vec![("resume", "Resume"), wrap_up]),
    };

    let nothing_to_wrap = transcript.round() == 0 && transcript.open.is_empty();
    let is_wrapping_up = transcript.is_wrapping_up() && transcript.state.is_active();
    buttons.retain(|(action, _)| {
        !["wrap_up", "verdict"].contains(action) || !(nothing_to_wrap || is_wrapping_up)
    });
    (label, buttons)
}

fn status_text(transcript: &Transcript) -> String {
    match (&transcript.state, transcript.control_request) {
        (_, Some(ControlRequest::Pause)) => {
            "Pausing when the turns in flight have finished.".to_owned()
        }
        (_, Some(ControlRequest::Stop)) => "Stopping.".to_owned(),
        (SessionState::Running, _) if transcript.open_question.is_some() => {
            "Answering a question.".to_owned()
        }
        (SessionState::Running, _) if transcript.is_judging() => "Writing the answer.".to_owned(),
        (SessionState::Running, _) if let Some(names) = transcript.awaited_names() => {
            format!("Waiting for {names}. “Answer now” uses only the other replies.")
        }
        (SessionState::Running, _) if transcript.is_wrapping_up() => {
            "Wrapping up when the turns in flight have finished.".to_owned()
        }
        (SessionState::Running, _) if transcript.as_review().is_some() => {
            format!("{}.", transcript.round_name(current_round(transcript)))
        }
        (SessionState::Running, _) => {
            format!("Round {} of {}.", current_round(transcript), transcript.spec.rounds)
        }
        (SessionState::Waiting { backend, .. }, _) => {
            format!("{backend} has reached its usage limit. Waiting until ")
        }
        _ => transcript.explain_state(),
    }
}

#[component]
pub(super) fn Controls(
    live: LiveSession,
    auto_scroll: AutoScroll,
    wants_notification: RwSignal<bool>,
) -> impl IntoView {
    let status_text = live.memo(status_text);
    let state = live.memo(|transcript| transcript.state.clone());
    let until = move || match state.get() {
        SessionState::Waiting { until, .. } => Some(view! { <LocalTime at=until /> "." }),
        _ => None,
    };
    let is_active = Memo::new(move |_| state.read().is_active());
    let may_change = live.annotations.read_untracked().may_change;
    let is_pinned =
        live.memo(|transcript| !transcript.state.is_over() && transcript.open_question.is_none());
    view! {
        <section id="controls" class="controls" class:pinned=is_pinned aria-label="Steering">
            <p class="standing">
                <span role="status" class:error=move || matches!(*state.read(), SessionState::Failed { .. })>{move || view! { <MessageText text=status_text.get() /> }} {until}</span>
                {move || (is_active.get() && !auto_scroll.is_on.get()).then(|| view! {
                    <button type="button" class="quiet" on:click=move |_| auto_scroll.resume()>"Jump to the latest"</button>
                })}
                {move || is_active.get().then(|| view! { <NotifyButton wants_notification /> })}
            </p>
            {move || live.is_disconnected.get().then(|| view! { <p class="callout" role="alert">"The connection is lost. Trying again…"</p> })}
            {may_change.then(|| view! { <SteeringControls live auto_scroll /> })}
        </section>
    }
    .erased()
}

#[component]
fn FollowUpOptions(live: LiveSession, files: FormFiles) -> impl IntoView {
    let transcript = live.transcript.read_untracked();
    let names = transcript.model_names();
    let seats =
        transcript.spec.seats.iter().map(|seat| (seat.id.to_string(), names.with_role(&seat.id)));
    let seats: Vec<(String, String)> = seats.collect();
    let respondent = transcript.default_respondent().map_or("", SeatId::as_str).to_owned();
    let can_continue = transcript.mode.can_continue();
    view! {
        {can_continue.then(|| view! { <ExtraFilePicker files /> })}
        <div class="fields">
            <Select name="form[seat]" label="A quick reply comes from" choices=seats value=respondent />
            {can_continue.then(|| view! {
                <Input name="form[rounds]" label="More rounds" input_mode="numeric" placeholder="1" />
            })}
            {transcript.verdict().is_some().then(|| view! {
                <p class="actions end"><button class="button" name="form[action]" value="verdict">"Write the answer again"</button></p>
            })}
        </div>
    }
    .erased()
}

/// Returns the questions that the current verdict asks the user.
fn open_questions(transcript: &Transcript) -> Vec<String> {
    let is_completed = matches!(transcript.state, SessionState::Completed { .. });
    let points = transcript
        .verdict()
        .filter(|_| is_completed)
        .into_iter()
        .flat_map(|verdict| &verdict.missing_facts);
    points.map(|point| protocol::prose::plain_line(&point.text, usize::MAX)).collect()
}

/// Returns a sentence that says how many model calls each kind of follow-up takes.
fn cost_of_follow_up(transcript: &Transcript) -> String {
    if transcript.mode.kind != protocol::SessionKind::Argument {
        return "It takes one call.".to_owned();
    }
    let one_round = protocol::SessionSpec { rounds: 1, ..transcript.spec.clone() };
    let calls = transcript.mode.max_calls(&one_round);
    format!("A quick reply is one call. Asking everyone is up to {calls}.")
}

#[component]
fn SteeringControls(live: LiveSession, auto_scroll: AutoScroll) -> impl IntoView {
    let id = live.id();
    let form = NodeRef::<html::Form>::new();
    let text = NodeRef::<html::Textarea>::new();
    let available_actions = live.memo(available_actions);
    let files = FormFiles::remembered(format!("follow-up-{id}"));

    // This holds the main button's action at the time when the user began to type in the box.
    let intended_action = RwSignal::new(None);
    let record_intent = move || {
        let has_text = text.get_untracked().is_some_and(|text| !text.value().trim().is_empty());
        let main = available_actions.read_untracked().1.first().map(|(action, _)| *action);
        intended_action.set(intended_action.get_untracked().or(main).filter(|_| has_text));
    };

    // After a submission succeeds, the submitted text is removed from the box. Text that was typed
    // since then stays, and so do settings that the pressed button did not use.
    let sent = StoredValue::new((String::new(), false));
    let record_submission = move |submit: leptos::ev::SubmitEvent| {
        let pressed = submit.submitter().and_then(|button| button.get_attribute("value"));
        let takes_changes = !matches!(pressed.as_deref(), Some("note" | "pause" | "stop"));
        if matches!(
            pressed.as_deref(),
            Some("continue" | "resume" | "wrap_up" | "answer_now" | "verdict")
        ) {
            auto_scroll.is_on.set(true);
        }
        sent.set_value((
            text.get_untracked().map(|text| text.value()).unwrap_or_default(),
            takes_changes,
        ));
    };
    let form_state = FormState::function::<SteerSession>(move |()| {
        if let (Some(form), Some(text)) = (form.get_untracked(), text.get_untracked()) {
            let typed = text.value();
            let (sent, takes_changes) = sent.get_value();
            if takes_changes {
                form.reset();
                files.clear();
            }
            text.set_value(typed.strip_prefix(&sent).unwrap_or(&typed).trim_start());
        }
        record_intent();
    });
    // The user may have begun to type before the page was hydrated.
    Effect::new(record_intent);

    // If the session's state changes while the user is typing, the main button must not turn into
    // one that spends money.
    let buttons = Memo::new(move |_| {
        let mut buttons = available_actions.get().1;
        let main = buttons.first().map(|(action, _)| *action);
        let has_changed = intended_action.get().is_some_and(|intended| Some(intended) != main);
        if has_changed && !buttons.contains(&SEND_NOTE) {
            buttons.insert(0, SEND_NOTE);
        }
        buttons
    });
    let state = live.memo(|transcript| transcript.state.clone());
    let is_completed =
        live.memo(|transcript| matches!(transcript.state, SessionState::Completed { .. }));
    let changeable =
        live.memo(|transcript| (!transcript.state.is_active()).then(|| transcript.spec.clone()));
    let needs_change = move || {
        matches!(
            *state.read(),
            SessionState::Failed { .. } | SessionState::Paused { reason: Pause::Budget }
        )
    };
    let is_answering =
        live.memo(|transcript| transcript.state.is_active() && transcript.open_question.is_some());
    let button = move |(index, (value, label)): (usize, (&'static str, &'static str))| {
        let is_disabled =
            move || files.is_reading() || (value == QUICK_REPLY.0 && is_answering.get());
        view! {
            <button class="button" class:primary=index == 0 name="form[action]" value=value disabled=is_disabled>{label}</button>
        }
    };

    let open_questions = live.memo(open_questions);
    let open_question = move |question: String| {
        let label = protocol::text::headline(&question, MAX_QUESTION_CHARS);
        let quote = move |_| {
            if let Some(text) = text.get_untracked() {
                let typed = text.value();
                let gap = if typed.trim().is_empty() { "" } else { "\n\n" };
                text.set_value(&format!("{}{gap}> {question}\n\n", typed.trim_end()));
                let _ = text.focus();
                text.set_scroll_top(text.scroll_height());
                record_intent();
            }
        };
        view! { <li><button type="button" class="quiet" dir="auto" on:click=quote><strong>"Reply to: "</strong>{label}</button></li> }
    };
    let cost = live.memo(cost_of_follow_up);
    view! {
        <Form state=form_state node_ref=form on:submit:capture=record_submission>
            <input type="hidden" name="form[id]" value=id />
            <IdempotencyField name="form[once]" />
            {move || (!open_questions.read().is_empty()).then(|| view! {
                <ul class="open-questions scripted" aria-label="Questions for you">{open_questions.get().into_iter().map(open_question).collect_view()}</ul>
            })}
            <textarea name="form[text]" rows="1" dir="auto" node_ref=text on:input=move |_| record_intent() inner_html=escape_html(&unsent_text()) placeholder=move || available_actions.read().0 aria-label=move || available_actions.read().0></textarea>
            <div class="actions">
                {move || buttons.get().into_iter().enumerate().map(button).collect_view()}
                {move || is_completed.get().then(|| view! { <span class="faint">{cost}</span> })}
            </div>
            {move || changeable.get().map(|spec| view! {
                <details open=untrack(needs_change)>
                    <summary>{move || if is_completed.get() { "Files, models and budget" } else { "Change models, judge or budget" }}</summary>
                    {move || is_completed.get().then(|| untrack(|| view! { <FollowUpOptions live files /> }))}
                    <OverrideFields spec />
                </details>
            })}
        </Form>
    }
    .erased()
}
