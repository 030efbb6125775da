//! The sections of the new-session form, with one component for each group of settings.

use leptos::prelude::*;
use protocol::{
    ModeDescription,
    mode::{ModeOption, RequestFieldForSeatAgent, SeatAgentOptionDescription},
};

use super::{
    fields::{
        CheckboxField, FieldError, SeatInputs, SelectField, TextAreaField, TextField, error_in,
        initial_value,
    },
    request::{MAX_ROWS, SINGLE_BACKEND_FIELD},
    state::{InitialFormValues, SharedNewSessionPage},
};
use crate::{HtmlFormValues, IntoErasedView};

/// Returns the CSS classes that show an element only while the chosen mode satisfies `predicate`.
fn classes_for_modes(predicate: impl Fn(&ModeDescription) -> bool) -> String {
    let page = expect_context::<SharedNewSessionPage>();
    let matching = page.modes.iter().zip(1..).filter(|(mode, _)| predicate(mode));
    matching
        .fold("by-mode".to_owned(), |classes, (_, position)| format!("{classes} for-{position}"))
}

fn classes_for_field(field: &str) -> String {
    classes_for_modes(|mode| mode.takes(field))
}

#[component]
pub(super) fn ModePicker() -> impl IntoView {
    let page = expect_context::<SharedNewSessionPage>();
    let chosen = expect_context::<InitialFormValues>().0.mode(&page.modes).ok();
    let mode = |mode: &ModeDescription| {
        view! {
            <label>
                <input type="radio" name="mode" value=mode.name.to_string() checked=chosen == Some(mode) />
                {mode.title.clone()}
            </label>
        }
    };
    let tagline = |mode: &ModeDescription| {
        view! { <p class=format!("faint {}", classes_for_modes(|other| other.name == mode.name))>{mode.tagline.clone()}</p> }
    };
    view! {
        <div class="mode-choice">
            <fieldset class="modes" aria-label="Mode">{page.modes.iter().map(|description| mode(description)).collect_view()}</fieldset>
            {page.modes.iter().map(|description| tagline(description)).collect_view()}
        </div>
    }
}

#[component]
pub(super) fn ChangeToReview() -> impl IntoView {
    view! {
        <div class=format!("fields {}", classes_for_field("diff"))>
            <TextField name="pr" label="A pull request's address" placeholder="https://github.com/shop/api/pull/12" input_mode="url" />
            <TextAreaField name="diff" label="Or paste the diff or the document to review, or add its file" placeholder="diff --git a/src/pay.py b/src/pay.py" />
            <TextField name="branch" label="Branch, so that a later review knows this one" placeholder="none" input_mode="text" />
            <CheckboxField name="again" label="Read every file, even if the last review has read it" />
        </div>
    }
}

fn wants_different(mode: &ModeDescription) -> bool {
    mode.seat_group().is_some_and(|group| group.wants_different_models)
}

/// Returns the mode's roles that exactly one seat fills, except the contrarian (an extra seat that
/// challenges the others), which has its own section of the form.
fn main_seats(mode: &ModeDescription) -> impl Iterator<Item = &SeatAgentOptionDescription> {
    mode.single_seats().filter(|seat| seat.field != RequestFieldForSeatAgent::ContrarianBackend)
}

/// Renders the inputs for every mode's single seats, which are the roles that exactly one seat
/// fills. Modes that give a seat the same name share its inputs.
fn single_seats() -> AnyView {
    let page = expect_context::<SharedNewSessionPage>();
    let mut seats: Vec<&SeatAgentOptionDescription> = Vec::new();
    for seat in page.modes.iter().flat_map(|mode| main_seats(mode)) {
        if seats.iter().all(|known| known.option_name != seat.option_name) {
            seats.push(seat);
        }
    }
    let seat =
        |SeatAgentOptionDescription { option_name, label, .. }: &SeatAgentOptionDescription| {
            let class = classes_for_modes(|mode| {
                main_seats(mode).any(|seat| seat.option_name == *option_name)
            });
            view! { <SeatInputs name=option_name.clone() label=label.clone() class /> }
        };
    let class = format!("fields {}", classes_for_modes(|mode| main_seats(mode).next().is_some()));
    view! { <div class=class>{seats.into_iter().map(seat).collect_view()}</div> }.erased()
}

fn own_options() -> AnyView {
    let page = expect_context::<SharedNewSessionPage>();
    let field = |ModeOption { name, label, choices }: &ModeOption| {
        let choices = choices.iter().map(crate::parts::as_choice).collect();
        view! { <div class=format!("double {}", classes_for_field(name))><SelectField name=name.clone() label=label.clone() choices /></div> }
    };
    page.modes.iter().flat_map(|mode| &mode.own_options).map(field).collect_view().erased()
}

#[component]
pub(super) fn SeatSettings(typed: RwSignal<HtmlFormValues>) -> impl IntoView {
    let styles = choices([
        ("exploratory", "Exploratory: propose and challenge"),
        ("adversarial", "Adversarial: for and against"),
    ]);
    let efforts = [("", "Default")]
        .into_iter()
        .chain(protocol::Effort::ALL.iter().map(|e| (e.as_str(), e.as_str())));
    let page = expect_context::<SharedNewSessionPage>();
    let defaults = Memo::new(move |_| {
        let mode = typed.read().mode(&page.modes).ok();
        let size = mode.and_then(ModeDescription::seat_group).map_or(0, |group| group.default_size);
        (size, mode.and_then(|mode| mode.default_rounds).unwrap_or(1))
    });
    // Without JavaScript, the seat rows must already exist before their mode is chosen.
    let largest = expect_context::<SharedNewSessionPage>()
        .modes
        .iter()
        .filter_map(|mode| Some(mode.seat_group()?.default_size))
        .max();
    let default_size =
        move || Some(defaults.get().0).filter(|size| *size > 0).or(largest).unwrap_or(0);
    let size = Memo::new(move |_| {
        typed.read().get("agents").trim().parse().unwrap_or_else(|_| default_size()).min(MAX_ROWS)
    });

    // Surplus rows are hidden and never removed. While the user changes 5 to 10 the field briefly
    // holds 1, and removing rows would lose their values.
    let rows = Memo::new(move |previous_max: Option<&usize>| {
        size.get().max(previous_max.copied().unwrap_or(0))
    });
    let row = move |row: usize| {
        let is_surplus = move || row > size.get();
        view! {
            <div hidden=is_surplus>
                <SeatInputs name=format!("seat{row}") label=format!("Seat {row}") unset="As the others" class=classes_for_modes(|mode| !wants_different(mode)) />
                <SeatInputs name=format!("unlike{row}") label=format!("Seat {row}") unset="As the others" class=classes_for_modes(wants_different) />
            </div>
        }
    };
    let has_own_seats = error_in(&["seats"]).is_some()
        || expect_context::<InitialFormValues>()
            .0
            .settings()
            .keys()
            .any(|name| name.starts_with("seat") || name.starts_with("unlike"));
    view! {
        {single_seats()}
        <div class=format!("fields {}", classes_for_field("seats"))>
            <SeatInputs name="backend" label="Every seat" without_framing=true class=classes_for_modes(|mode| !wants_different(mode)) />
            <SeatInputs name=SINGLE_BACKEND_FIELD label="Models" unset="The most different that are ready" without_framing=true class=classes_for_modes(wants_different) />
            <TextField name="agents" label="Seats" placeholder=Signal::derive(move || default_size().to_string()) />
            <details class="wide" open=has_own_seats>
                <summary>"Set each seat"</summary>
                <div class="fields"><For each=move || 1..=rows.get() key=|row| *row children=row /> <FieldError name="seats" /></div>
            </details>
        </div>
        <div class="fields narrow">
            <div class=classes_for_field("rounds")><TextField name="rounds" label="Rounds, at most" placeholder=Signal::derive(move || defaults.get().1.to_string()) /></div>
            <SelectField name="effort" label="Effort" choices=choices(efforts) />
            <div class=format!("double {}", classes_for_field("style"))><SelectField name="style" label="Style" choices=styles /></div>
            {own_options()}
        </div>
    }
    .erased()
}

fn choices<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Vec<(String, String)> {
    pairs.into_iter().map(|(value, label)| (value.to_owned(), label.to_owned())).collect()
}

/// A group of fields that starts collapsed, unless one of the fields has a value or an error.
#[component]
pub(super) fn CollapsedFields(
    title: &'static str,
    names: &'static [&'static str],
    /// The names of fields that always have a value, so that only an error in them expands the
    /// collapsed group of fields.
    #[prop(optional)]
    choices: &'static [&'static str],
    #[prop(optional)] class: String,
    /// Whether the group of fields starts expanded even if none has a value or an error, as when
    /// one of the `choices` is not at its default.
    #[prop(optional)]
    open: bool,
    children: Children,
) -> impl IntoView {
    let open = open
        || error_in(names).or(error_in(choices)).is_some()
        || names.iter().any(|name| !initial_value(name).is_empty());
    view! {
        <details class=class open=open>
            <summary>{title}</summary>
            <div class="fields">{children()}</div>
        </details>
    }
}

#[component]
pub(super) fn ContextFields() -> impl IntoView {
    let modes = [
        ("open", "As background to think beyond"),
        ("strict", "As the situation to stay grounded in"),
        ("none", "Do not send it"),
    ];
    let is_withheld = initial_value("context_mode") == "none";
    view! {
        <CollapsedFields title="Start from your own draft" class=classes_for_field("draft") names=&["draft"]>
            <TextAreaField name="draft" label="Paste the text that the critic is to read first" placeholder="" />
            <label class="field wide"><span>"Or choose its file"</span><input type="file" name="draft_file" /></label>
        </CollapsedFields>
        <CollapsedFields title="Context" names=&["context", "sessions"] open=is_withheld>
            <TextAreaField name="context" label="Paste what the models should know" placeholder="We are twelve people with four services." />
            <p class="faint wide">"What is true of every question can be saved as a " <a href=crate::link("/settings#background")>"background"</a> "."</p>
            <TextField name="sessions" label="Earlier sessions, by id or link" placeholder="none" input_mode="text" />
            <SelectField name="context_mode" label="How to use it, and any files" choices=choices(modes) />
        </CollapsedFields>
    }
}

#[component]
pub(super) fn MainCheckboxes() -> impl IntoView {
    let page = expect_context::<SharedNewSessionPage>();
    let class = classes_for_field("background");
    view! {
        <CheckboxField name="web" label="Search the web" />
        {(page.has_team_background || page.has_personal_background).then(|| view! {
            <CheckboxField name="no_background" label="Leave out the saved background" class=class.clone() />
        })}
        {(page.has_personal_background && page.has_colleagues).then(|| view! {
            <CheckboxField name="my_background" label="Send mine too, although colleagues can read the session" class=class.clone() />
        })}
    }
}

#[component]
pub(super) fn ContrarianAndJudge() -> impl IntoView {
    view! {
        <CollapsedFields title="Contrarian" class=classes_for_field("contrarian_every") names=&["contrarian_every"] choices=&["contrarian_backend"]>
            <TextField name="contrarian_every" label="Speaks after every Nth round" placeholder="never" />
            <SeatInputs name="contrarian_backend" label="Contrarian" />
        </CollapsedFields>
        <CollapsedFields title="Votes and judge" class=classes_for_modes(|mode| mode.has_votes() || mode.has_verdict()) names=&["options", "judge", "judge_model", "judge_effort", "until_settled", "no_verdict"]>
            <TextAreaField name="options" label="Options to vote on, one to a line" placeholder="Move now\nStay as we are" class=classes_for_field("options") />
            <SeatInputs name="judge" label="Judge" unset="The first seat's" without_framing=true class=classes_for_field("judge") />
            <CheckboxField name="until_settled" label="Stop once no seat has moved for two rounds" class=classes_for_field("until_settled") />
            <CheckboxField name="no_verdict" label="Skip the judge's answer" class=classes_for_field("verdict") />
        </CollapsedFields>
    }
}

#[component]
pub(super) fn ToolSettings() -> impl IntoView {
    let page = expect_context::<SharedNewSessionPage>();
    let mut workspaces =
        vec![("separate", "One for each seat"), ("shared", "One that all seats share")];
    if page.allows_no_sandbox {
        workspaces.push(("unconfined", "The server's folder, with no sandbox"));
    }
    let networks = [
        ("", "The public internet, except for a pull request"),
        ("public", "The public internet"),
        ("none", "None"),
    ];
    let readable = (!page.readable.is_empty())
        .then(|| format!("This server allows: {}", page.readable.join(", ")));
    view! {
        <CollapsedFields title="Tools" names=&["tools", "read"] choices=&["sandbox", "network"]>
            <CheckboxField name="tools" label="Give seats a shell and files inside the sandbox, and the web unless the network is off" />
            <SelectField name="sandbox" label="Workspace" choices=choices(workspaces) />
            <SelectField name="network" label="Network" choices=choices(networks) />
            {match readable {
                Some(allowed) => view! {
                    <TextAreaField name="read" label="Folders that seats may read, one to a line" placeholder="" />
                    <p class="faint wide">{allowed}</p>
                }
                .erased(),
                None => view! { <FieldError name="read" /> }.erased(),
            }}
        </CollapsedFields>
    }
}

#[component]
pub(super) fn LimitSettings() -> impl IntoView {
    view! {
        <CollapsedFields title="Budget, pace and privacy" names=&["max_budget", "max_tokens", "interactive", "private"]>
            <TextField name="max_budget" label="Budget in US dollars (counts only known prices)" placeholder="no limit" input_mode="decimal" />
            <TextField name="max_tokens" label="Tokens" placeholder="no limit" />
            <CheckboxField name="interactive" label="Wait for my guidance after each round" class=classes_for_field("interactive") />
            <CheckboxField name="private" label="Keep it private: only I find it" />
        </CollapsedFields>
    }
}
