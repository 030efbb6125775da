//! The sections of the new-session form, with one component for each group of settings.

use leptos::prelude::*;
use protocol::{
    ModeDescription,
    mode::{ModeOption, RequestFieldForSeatAgent, SeatAgentOptionDescription},
};

use super::{
    fields::{SeatInputs, efforts, error_in},
    request::{DEFAULT_MODE, MAX_ROWS, SINGLE_BACKEND_FIELD},
    state::SharedNewSessionPage,
};
use crate::{
    HtmlFormValues, IntoErasedView,
    files::{FilePicker, FormFiles},
    form::{Checkbox, FormState, Input, Select, TextArea, choices, initial_value},
};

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
    let chosen = Some(initial_value("mode"))
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| DEFAULT_MODE.to_owned());
    let mode = |mode: &ModeDescription| {
        view! {
            <label>
                <input type="radio" name="mode" value=mode.name.to_string() checked=chosen == mode.name.as_str() />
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
            <Input name="pr" label="A pull request's address" placeholder="https://github.com/shop/api/pull/12" input_mode="url" />
            <TextArea name="diff" label="Or paste the diff or the document to review, or add its file" placeholder="diff --git a/src/pay.py b/src/pay.py" />
            <Input name="branch" label="Branch, so that a later review knows this one" placeholder="none" />
            <Checkbox name="again" label="Read every file, even if the last review has read it" />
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
        let mut choices: Vec<(String, String)> =
            choices.iter().map(crate::parts::as_choice).collect();
        // The first choice is the default, which is submitted as a blank.
        if let Some((value, _)) = choices.first_mut() {
            value.clear();
        }
        view! { <div class=format!("double {}", classes_for_field(name))><Select name=name.clone() label=label.clone() choices /></div> }
    };
    page.modes.iter().flat_map(|mode| &mode.own_options).map(field).collect_view().erased()
}

#[component]
pub(super) fn SeatSettings(typed: Memo<HtmlFormValues>) -> impl IntoView {
    let styles = choices([
        ("", "Exploratory: propose and challenge"),
        ("adversarial", "Adversarial: for and against"),
    ]);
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
    let is_row = |name: &String| name.starts_with("seat") || name.starts_with("unlike");
    let has_own_seats = expect_context::<FormState>()
        .typed
        .read_value()
        .iter()
        .any(|form| form.settings().keys().any(is_row));
    view! {
        {single_seats()}
        <div class=format!("fields {}", classes_for_field("seats"))>
            <SeatInputs name="backend" label="Every seat" without_framing=true class=classes_for_modes(|mode| !wants_different(mode)) />
            <SeatInputs name=SINGLE_BACKEND_FIELD label="Models" unset="The most different that are ready" without_framing=true class=classes_for_modes(wants_different) />
            <Input name="agents" input_mode="numeric" label="Seats" placeholder=Signal::derive(move || default_size().to_string()) />
            <details class="wide" open=has_own_seats>
                <summary>"Set each seat"</summary>
                <div class="fields"><For each=move || 1..=rows.get() key=|row| *row children=row /></div>
            </details>
        </div>
        <div class="fields narrow">
            <div class=classes_for_field("rounds")><Input name="rounds" input_mode="numeric" label="Rounds, at most" placeholder=Signal::derive(move || defaults.get().1.to_string()) /></div>
            <Select name="effort" label="Effort" choices=efforts("Default") />
            <div class=format!("double {}", classes_for_field("style"))><Select name="style" label="Style" choices=styles /></div>
            {own_options()}
        </div>
    }
    .erased()
}

/// A group of fields that starts collapsed, unless one of the fields has a value or an error.
#[component]
pub(super) fn CollapsedFields(
    title: &'static str,
    names: &'static [&'static str],
    /// The names of further fields, in which only an error expands the group.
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
pub(super) fn ContextFields(draft_files: FormFiles) -> impl IntoView {
    let modes = [
        ("", "As background to think beyond"),
        ("strict", "As the situation to stay grounded in"),
        ("none", "Do not send it"),
    ];
    let is_withheld = initial_value("context_mode") == "none";
    view! {
        <CollapsedFields title="Start from your own draft" class=classes_for_field("draft") names=&["draft"] choices=&["draft_file"] open=!draft_files.uploads.read_untracked().is_empty()>
            <TextArea name="draft" label="Paste the text that the critic is to read first" />
            <div class="wide"><FilePicker files=draft_files field=|_| HtmlFormValues::DRAFT_UPLOAD_FIELD.to_owned() name="draft_file" single="Or choose its file" /></div>
        </CollapsedFields>
        <CollapsedFields title="Context" names=&["context", "sessions"] open=is_withheld>
            <TextArea name="context" label="Paste what the models should know" placeholder="We are twelve people with four services." />
            <p class="faint wide">"What is true of every question can be saved as a " <a href=crate::link("/settings#background")>"background"</a> "."</p>
            <Input name="sessions" label="Earlier sessions, by id or link" placeholder="none" />
            <Select name="context_mode" label="How to use it, and any files" choices=choices(modes) />
        </CollapsedFields>
    }
}

#[component]
pub(super) fn MainCheckboxes() -> impl IntoView {
    let page = expect_context::<SharedNewSessionPage>();
    let class = classes_for_field("background");
    view! {
        <Checkbox name="web" label="Search the web" />
        {(page.has_team_background || page.has_personal_background).then(|| view! {
            <Checkbox name="no_background" label="Leave out the saved background" class=class.clone() />
        })}
        {(page.has_personal_background && page.has_colleagues).then(|| view! {
            <Checkbox name="my_background" label="Send mine too, although colleagues can read the session" class=class.clone() />
        })}
    }
}

#[component]
pub(super) fn ContrarianAndJudge() -> impl IntoView {
    view! {
        <CollapsedFields title="Contrarian" class=classes_for_field("contrarian_every") names=&["contrarian_every"] choices=&["contrarian_backend"]>
            <Input name="contrarian_every" input_mode="numeric" label="Speaks after every Nth round" placeholder="never" />
            <SeatInputs name="contrarian_backend" label="Contrarian" />
        </CollapsedFields>
        <CollapsedFields title="Votes and judge" class=classes_for_modes(|mode| mode.has_votes() || mode.has_verdict()) names=&["options", "judge", "judge_model", "judge_effort", "until_settled", "no_verdict"]>
            <TextArea name="options" label="Options to vote on, one to a line" placeholder="Move now\nStay as we are" class=classes_for_field("options") />
            <SeatInputs name="judge" label="Judge" unset="The first seat's" without_framing=true class=classes_for_field("judge") />
            <Checkbox name="until_settled" label="Stop once no seat has moved for two rounds" class=classes_for_field("until_settled") />
            <Checkbox name="no_verdict" label="Skip the judge's answer" class=classes_for_field("verdict") />
        </CollapsedFields>
    }
}

#[component]
pub(super) fn ToolSettings() -> impl IntoView {
    let page = expect_context::<SharedNewSessionPage>();
    let mut workspaces = vec![("", "One for each seat"), ("shared", "One that all seats share")];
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
            <Checkbox name="tools" label="Give seats a shell and files inside the sandbox, and the web unless the network is off" />
            <Select name="sandbox" label="Workspace" choices=choices(workspaces) />
            <Select name="network" label="Network" choices=choices(networks) />
            {readable.map(|allowed| view! {
                <TextArea name="read" label="Folders that seats may read, one to a line" />
                <p class="faint wide">{allowed}</p>
            })}
        </CollapsedFields>
    }
}

#[component]
pub(super) fn LimitSettings() -> impl IntoView {
    view! {
        <CollapsedFields title="Budget, pace and privacy" names=&["max_budget", "max_tokens", "interactive", "private"]>
            <Input name="max_budget" label="Budget in US dollars (counts only known prices)" placeholder="no limit" input_mode="decimal" />
            <Input name="max_tokens" input_mode="numeric" label="Tokens" placeholder="no limit" />
            <Checkbox name="interactive" label="Wait for my guidance after each round" class=classes_for_field("interactive") />
            <Checkbox name="private" label="Keep it private: only I find it" />
        </CollapsedFields>
    }
}
