//! The section in which users record what they decided after a session, and how that turned out.

use leptos::prelude::*;
use protocol::archive::{DecisionOutcome, SessionMetadata};

use super::{live::LiveSession, metadata::MetadataForm};
use crate::{
    IntoErasedView,
    form::{Input, Select, ShownValue, TextArea},
};

/// Returns the form's values for the decision, the review date, the outcome and the outcome's note.
fn field_values(metadata: &SessionMetadata) -> [String; 4] {
    let day = metadata.review_on.map(|day| day.to_string());
    let outcome = metadata.outcome.map(|outcome| outcome.to_string());
    [metadata.decision.clone(), day, outcome, metadata.outcome_note.clone()]
        .map(Option::unwrap_or_default)
}

#[component]
pub(super) fn Decision(live: LiveSession) -> impl IntoView {
    let metadata = Memo::new(move |_| live.annotations.read().metadata.clone());
    let is_over = live.memo(|transcript| transcript.state.is_over());
    let may_change = live.annotations.read_untracked().may_change;
    let is_recorded =
        Memo::new(move |_| field_values(&metadata.read()).iter().any(|value| !value.is_empty()));
    let recorded = move || {
        let SessionMetadata { decision, review_on, outcome, outcome_note, .. } = metadata.get();
        let outcome = outcome.map(|outcome| format!("{}.", outcome.describe()));
        let result = Vec::from_iter(outcome.into_iter().chain(outcome_note)).join(" ");
        is_recorded.get().then(|| view! {
            <h2 class="label">"Our decision"</h2>
            {decision.map(|text| view! { <p class="plain" dir="auto">{text}</p> })}
            {(!result.is_empty()).then(|| view! { <p class="faint" dir="auto">{result}</p> })}
            {review_on.map(|day| view! { <p class="faint">{format!("Look at it again on {day}.")}</p> })}
        })
    };
    view! {
        <section class="decision" id="decision" hidden=move || !(is_recorded.get() || (may_change && is_over.get()))>
            {recorded}
            {may_change.then(|| edit_form(live, metadata))}
        </section>
    }
    .erased()
}

fn edit_form(live: LiveSession, metadata: Memo<SessionMetadata>) -> AnyView {
    // The fields track the stored metadata, except while they hold unsaved edits.
    let shown = RwSignal::new(field_values(&metadata.read_untracked()));
    let is_edited = StoredValue::new(false);
    Effect::watch(
        move || field_values(&metadata.read()),
        move |stored, _, _| {
            if !is_edited.get_value() {
                shown.set(stored.clone())
            }
        },
        false,
    );
    let fields = move |[decision, day, outcome, note]: [String; 4]| {
        let mut outcomes = vec![(String::new(), "Too early to say".to_owned())];
        outcomes.extend(DecisionOutcome::ALL.iter().map(crate::parts::as_choice));
        let has_outcome_fields = !(decision.is_empty() && outcome.is_empty() && note.is_empty());
        view! {
            <div class="fields" on:input=move |_| is_edited.set_value(true)>
                <ShownValue name="form[seen][decision]" value=decision.clone() />
                <ShownValue name="form[seen][review_on]" value=day.clone() />
                <ShownValue name="form[seen][outcome]" value=outcome.clone() />
                <ShownValue name="form[seen][outcome_note]" value=note.clone() />
                <TextArea name="form[decision]" label="What you decided" rows=2 value=decision />
                <Input name="form[review_on]" kind="date" label="Look again on" value=day />
                {has_outcome_fields.then(|| view! {
                    <Select name="form[outcome]" label="How it turned out" choices=outcomes value=outcome />
                    <Input name="form[outcome_note]" label="What happened" value=note class="wide" />
                })}
            </div>
        }
    };
    view! {
        <details>
            <summary>{move || if metadata.read().decision.is_some() { "Record how it turned out, or change it" } else { "Record what you decided" }}</summary>
            <MetadataForm live class="stack" done="Recorded." on_success=move || is_edited.set_value(false)>
                <For each=move || [shown.get()] key=Clone::clone children=fields />
                <p><button class="button" name="form[action]" value="decide">"Record it"</button></p>
            </MetadataForm>
        </details>
    }
    .erased()
}
