//! What people decided in the end, and how that turned out.

use leptos::prelude::*;
use protocol::archive::{DecisionOutcome, Metadata};

use super::{
    live::Live,
    metadata::{MetadataForm, metadata_action},
};
use crate::{Erase, page::Refusal, parts::options, sending::ShownValue};

/// The decision, the day to look again, the outcome and its note, as the form has them.
fn fields_of(metadata: &Metadata) -> [String; 4] {
    let day = metadata.review_on.map(|day| day.to_string());
    let outcome = metadata.outcome.map(|it| it.to_string());
    [metadata.decision.clone(), day, outcome, metadata.outcome_note.clone()]
        .map(Option::unwrap_or_default)
}

#[component]
pub(super) fn Decision(live: Live) -> impl IntoView {
    let metadata = Memo::new(move |_| live.extras.read().metadata.clone());
    let is_over = live.memo(|transcript| transcript.state.is_over());
    let may_change = live.extras.read_untracked().may_change;
    let recorded = move || {
        let Metadata { decision, review_on, outcome, outcome_note, .. } = metadata.get();
        let since =
            outcome.map(|it| format!("{}. {}", it.describe(), outcome_note.unwrap_or_default()));
        let since = since.or(review_on.map(|day| format!("Look at it again on {day}.")));
        decision.map(|text| view! { <h2 class="label">"Our decision"</h2> <p class="plain" dir="auto">{text}</p> <p class="faint" dir="auto">{since}</p> })
    };
    view! {
        <section class="decision" id="decision" hidden=move || metadata.read().decision.is_none() && !(may_change && is_over.get())>
            {recorded}
            {may_change.then(|| editing(live, metadata))}
        </section>
    }
    .erased()
}

fn editing(live: Live, metadata: Memo<Metadata>) -> AnyView {
    let action = metadata_action(live);
    // The fields follow the session, except while they hold something that has not been saved.
    let shown = RwSignal::new(fields_of(&metadata.read_untracked()));
    let is_edited = StoredValue::new(false);
    Effect::watch(
        move || fields_of(&metadata.read()),
        move |stored, _, _| {
            if !is_edited.get_value() {
                shown.set(stored.clone())
            }
        },
        false,
    );
    Effect::new(move || {
        _ = action.value().get().filter(Result::is_ok).inspect(|_| is_edited.set_value(false))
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
                <label class="field wide"><span>"What you decided"</span><textarea name="form[decision]" rows="2" dir="auto" inner_html=crate::parts::escaped(&decision)></textarea></label>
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
            <Refusal outcome=action.value() />
        </details>
    }
    .erased()
}
