//! The section in which users record what they decided after a session, and how that turned out.

use leptos::prelude::*;
use protocol::archive::{DecisionOutcome, SessionMetadata};

use super::{
    live::LiveSession,
    metadata::{MetadataForm, metadata_action},
};
use crate::{IntoErasedView, page::FormError, parts::options, sending::ShownValue};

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
    let recorded = move || {
        let SessionMetadata { decision, review_on, outcome, outcome_note, .. } = metadata.get();
        let follow_up = outcome
            .map(|outcome| format!("{}. {}", outcome.describe(), outcome_note.unwrap_or_default()));
        let follow_up = follow_up.or(review_on.map(|day| format!("Look at it again on {day}.")));
        decision.map(|text| view! { <h2 class="label">"Our decision"</h2> <p class="plain" dir="auto">{text}</p> <p class="faint" dir="auto">{follow_up}</p> })
    };
    view! {
        <section class="decision" id="decision" hidden=move || metadata.read().decision.is_none() && !(may_change && is_over.get())>
            {recorded}
            {may_change.then(|| edit_form(live, metadata))}
        </section>
    }
    .erased()
}

fn edit_form(live: LiveSession, metadata: Memo<SessionMetadata>) -> AnyView {
    let action = metadata_action(live);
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
    Effect::new(move || {
        if matches!(action.value().get(), Some(Ok(()))) {
            is_edited.set_value(false);
        }
    });

    let fields = move |[decision, day, outcome, note]: [String; 4]| {
        let outcomes = DecisionOutcome::ALL.iter().map(crate::parts::as_choice);
        let outcomes = options(
            &outcome,
            [(String::new(), "Too early to say".to_owned())].into_iter().chain(outcomes),
        );
        view! {
            <div class="fields" on:input=move |_| is_edited.set_value(true)>
                <ShownValue name="form[seen][decision]" value=decision.clone() />
                <ShownValue name="form[seen][review_on]" value=day.clone() />
                <ShownValue name="form[seen][outcome]" value=outcome />
                <ShownValue name="form[seen][outcome_note]" value=note.clone() />
                <label class="field wide"><span>"What you decided"</span><textarea name="form[decision]" rows="2" dir="auto" inner_html=crate::parts::escape_html(&decision)></textarea></label>
                <label class="field"><span>"Look again on"</span><input type="date" name="form[review_on]" value=day /></label>
                <label class="field" hidden=decision.is_empty()><span>"How it turned out"</span><select name="form[outcome]">{outcomes}</select></label>
                <label class="field wide" hidden=decision.is_empty()><span>"What happened"</span><input name="form[outcome_note]" dir="auto" value=note /></label>
            </div>
        }
    };
    view! {
        <details>
            <summary>{move || if metadata.read().decision.is_some() { "Record how it turned out, or change it" } else { "Record what you decided" }}</summary>
            <MetadataForm live action class="stack">
                <For each=move || [shown.get()] key=Clone::clone children=fields />
                <p><button class="button" name="form[action]" value="decide">"Record it"</button></p>
            </MetadataForm>
            <FormError outcome=action.value() />
        </details>
    }
    .erased()
}
