//! The form's settings, a group at a time.

use leptos::prelude::*;
use protocol::{
    ModeDescription,
    mode::{ModeOption, SeatField, SingleSeat},
};

use super::{
    InitialValues, SharedFormPage,
    fields::{Area, Check, Choice, FieldError, SeatChoice, Text, error_in, value},
    request::{DIFFERENT_BACKEND, MAX_ROWS},
};
use crate::{Erase, Form};

/// The classes with which the style sheet shows a field only while a mode that `has` it is chosen.
fn only_for(has: impl Fn(&ModeDescription) -> bool) -> String {
    let page = expect_context::<SharedFormPage>();
    let having = page.modes.iter().zip(1..).filter(|(mode, _)| has(mode));
    having.fold("by-mode".to_owned(), |classes, (_, place)| format!("{classes} for-{place}"))
}

fn only_with(field: &str) -> String {
    only_for(|mode| mode.takes(field))
}

#[component]
pub(super) fn Modes() -> impl IntoView {
    let page = expect_context::<SharedFormPage>();
    let chosen = expect_context::<InitialValues>().0.mode(&page.modes).ok();
    let mode = |mode: &ModeDescription| {
        view! {
            <label>
                <input type="radio" name="mode" value=mode.name.to_string() checked=chosen == Some(mode) />
                {mode.title.clone()}
            </label>
        }
    };
    let tagline = |mode: &ModeDescription| {
        view! { <p class=format!("faint {}", only_for(|other| other.name == mode.name))>{mode.tagline.clone()}</p> }
    };
    view! {
        <div class="mode-choice">
            <fieldset class="modes" aria-label="Mode">{page.modes.iter().map(|one| mode(one)).collect_view()}</fieldset>
            {page.modes.iter().map(|one| tagline(one)).collect_view()}
        </div>
    }
}

#[component]
pub(super) fn Change() -> impl IntoView {
    view! {
        <div class=format!("fields {}", only_with("diff"))>
            <Area name="diff" label="Paste the diff or the document to review, or add its file" placeholder="diff --git a/src/pay.py b/src/pay.py" />
            <Text name="branch" label="Branch, so that a later review knows this one" placeholder="none" keys="text" />
        </div>
    }
}

fn wants_different(mode: &ModeDescription) -> bool {
    mode.seat_group().is_some_and(|group| group.wants_different_models)
}

/// The contrarian has a group of its own.
fn main_seats(mode: &ModeDescription) -> impl Iterator<Item = &SingleSeat> {
    mode.single_seats().filter(|seat| seat.field != SeatField::ContrarianBackend)
}

/// Modes that give a seat the same name share its fields.
fn single_seats() -> AnyView {
    let page = expect_context::<SharedFormPage>();
    let mut seats: Vec<&SingleSeat> = Vec::new();
    for seat in page.modes.iter().flat_map(|mode| main_seats(mode)) {
        seats.extend(
            seats.iter().all(|known| known.option_name != seat.option_name).then_some(seat),
        );
    }
    let seat = |SingleSeat { option_name, label, .. }: &SingleSeat| {
        let class = only_for(|mode| main_seats(mode).any(|seat| seat.option_name == *option_name));
        view! { <SeatChoice name=option_name.clone() label=label.clone() class /> }
    };
    let class = format!("fields {}", only_for(|mode| main_seats(mode).next().is_some()));
    view! { <div class=class>{seats.into_iter().map(seat).collect_view()}</div> }.erased()
}

fn own_options() -> AnyView {
    let page = expect_context::<SharedFormPage>();
    let field = |ModeOption { name, label, choices }: &ModeOption| {
        let choices = choices.iter().map(crate::parts::as_choice).collect();
        view! { <div class=format!("double {}", only_with(name))><Choice name=name.clone() label=label.clone() choices /></div> }
    };
    page.modes.iter().flat_map(|mode| &mode.own_options).map(field).collect_view().erased()
}

#[component]
pub(super) fn Seats(typed: RwSignal<Form>) -> impl IntoView {
    let styles = choices([
        ("exploratory", "Exploratory: propose and challenge"),
        ("adversarial", "Adversarial: for and against"),
    ]);
    let efforts = [("", "Default")]
        .into_iter()
        .chain(protocol::Effort::ALL.iter().map(|e| (e.as_str(), e.as_str())));
    let page = expect_context::<SharedFormPage>();
    let defaults = Memo::new(move |_| {
        let mode = typed.read().mode(&page.modes).ok();
        let size = mode.and_then(ModeDescription::seat_group).map_or(0, |group| group.default_size);
        (size, mode.and_then(|mode| mode.default_rounds).unwrap_or(1))
    });
    // With no script, the rows must be there before their mode is chosen.
    let largest = expect_context::<SharedFormPage>()
        .modes
        .iter()
        .filter_map(|mode| Some(mode.seat_group()?.default_size))
        .max();
    let default_size =
        move || Some(defaults.get().0).filter(|size| *size > 0).or(largest).unwrap_or(0);
    let size = Memo::new(move |_| {
        typed.read().get("agents").trim().parse().unwrap_or_else(|_| default_size()).min(MAX_ROWS)
    });
    // On the way from 5 to 10 the number is 1, so a row that is not wanted is only hidden.
    let rows = Memo::new(move |most: Option<&usize>| size.get().max(most.copied().unwrap_or(0)));
    let row = move |row: usize| {
        let is_unwanted = move || row > size.get();
        view! {
            <div hidden=is_unwanted>
                <SeatChoice name=format!("seat{row}") label=format!("Seat {row}") unset="As the others" class=only_for(|mode| !wants_different(mode)) />
                <SeatChoice name=format!("unlike{row}") label=format!("Seat {row}") unset="As the others" class=only_for(wants_different) />
            </div>
        }
    };
    let has_own_seats = error_in(&["seats"]).is_some()
        || expect_context::<InitialValues>()
            .0
            .settings()
            .keys()
            .any(|name| name.starts_with("seat") || name.starts_with("unlike"));
    view! {
        {single_seats()}
        <div class=format!("fields {}", only_with("seats"))>
            <SeatChoice name="backend" label="Every seat" unframed=true class=only_for(|mode| !wants_different(mode)) />
            <SeatChoice name=DIFFERENT_BACKEND label="Models" unset="The most different that are ready" unframed=true class=only_for(wants_different) />
            <Text name="agents" label="Seats" placeholder=Signal::derive(move || default_size().to_string()) />
            <details class="wide" open=has_own_seats>
                <summary>"Set each seat"</summary>
                <div class="fields"><For each=move || 1..=rows.get() key=|row| *row children=row /> <FieldError name="seats" /></div>
            </details>
        </div>
        <div class="fields narrow">
            <div class=only_with("rounds")><Text name="rounds" label="Rounds, at most" placeholder=Signal::derive(move || defaults.get().1.to_string()) /></div>
            <Choice name="effort" label="Effort" choices=choices(efforts) />
            <div class=format!("double {}", only_with("style"))><Choice name="style" label="Style" choices=styles /></div>
            {own_options()}
        </div>
    }
    .erased()
}

fn choices<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Vec<(String, String)> {
    pairs.into_iter().map(|(value, label)| (value.to_owned(), label.to_owned())).collect()
}

/// Fields that are folded away until they hold something or are at fault.
#[component]
pub(super) fn More(
    title: &'static str,
    names: &'static [&'static str],
    /// Those that always hold something.
    #[prop(optional)]
    choices: &'static [&'static str],
    #[prop(optional)] class: String,
    /// One of the `choices` is not as usual.
    #[prop(optional)]
    open: bool,
    children: Children,
) -> impl IntoView {
    let open = open
        || error_in(names).or(error_in(choices)).is_some()
        || names.iter().any(|name| !value(name).is_empty());
    view! {
        <details class=class open=open>
            <summary>{title}</summary>
            <div class="fields">{children()}</div>
        </details>
    }
}

#[component]
pub(super) fn Context() -> impl IntoView {
    let modes = [
        ("open", "As background to think beyond"),
        ("strict", "As the situation to stay grounded in"),
        ("none", "Do not send it"),
    ];
    let is_withheld = value("context_mode") == "none";
    view! {
        <More title="Start from your own draft" class=only_with("draft") names=&["draft"]>
            <Area name="draft" label="Paste the text that the critic is to read first" placeholder="" />
            <label class="field wide"><span>"Or choose its file"</span><input type="file" name="draft_file" /></label>
        </More>
        <More title="Context" names=&["context", "sessions"] open=is_withheld>
            <Area name="context" label="Paste what the models should know" placeholder="We are twelve people with four services." />
            <p class="faint wide">"What is true of every question can be saved as a " <a href=crate::link("/settings#background")>"background"</a> "."</p>
            <Text name="sessions" label="Earlier sessions, by id or link" placeholder="none" keys="text" />
            <Choice name="context_mode" label="How to use it, and any files" choices=choices(modes) />
        </More>
    }
}

#[component]
pub(super) fn Background() -> impl IntoView {
    let page = expect_context::<SharedFormPage>();
    let class = only_with("background");
    view! {
        {(page.has_team_background || page.has_personal_background).then(|| view! {
            <Check name="no_background" label="Leave out the saved background" class=class.clone() />
        })}
        {(page.has_personal_background && page.has_colleagues).then(|| view! {
            <Check name="my_background" label="Send mine too, although colleagues can read the session" class=class.clone() />
        })}
    }
}

#[component]
pub(super) fn Deciding() -> impl IntoView {
    view! {
        <More title="Contrarian" class=only_with("contrarian_every") names=&["contrarian_every"] choices=&["contrarian_backend"]>
            <Text name="contrarian_every" label="Speaks after every Nth round" placeholder="never" />
            <SeatChoice name="contrarian_backend" label="Contrarian" />
        </More>
        <More title="Votes and judge" class=only_for(|mode| mode.has_votes() || mode.has_verdict()) names=&["options", "judge", "judge_model", "judge_effort", "until_settled", "no_verdict"]>
            <Area name="options" label="Options to vote on, one to a line" placeholder="Move now\nStay as we are" class=only_with("options") />
            <SeatChoice name="judge" label="Judge" unset="The first seat's" unframed=true class=only_with("judge") />
            <Check name="until_settled" label="Stop once no seat has moved for two rounds" class=only_with("until_settled") />
            <Check name="no_verdict" label="Skip the judge's answer" class=only_with("verdict") />
        </More>
    }
}

#[component]
pub(super) fn Tools() -> impl IntoView {
    let page = expect_context::<SharedFormPage>();
    let mut places =
        vec![("separate", "One for each seat"), ("shared", "One that all seats share")];
    places.extend(
        page.allows_no_sandbox.then_some(("unconfined", "The server's folder, with no sandbox")),
    );
    let networks = [("public", "The public internet"), ("none", "None")];
    let readable = (!page.readable.is_empty())
        .then(|| format!("This server allows: {}", page.readable.join(", ")));
    view! {
        <More title="Tools" names=&["tools", "read"] choices=&["sandbox", "network"]>
            <Check name="tools" label="Give seats web search, a shell and files, inside the sandbox" />
            <Choice name="sandbox" label="Workspace" choices=choices(places) />
            <Choice name="network" label="Network" choices=choices(networks) />
            {match readable {
                Some(allowed) => view! {
                    <Area name="read" label="Folders that seats may read, one to a line" placeholder="" />
                    <p class="faint wide">{allowed}</p>
                }
                .erased(),
                None => view! { <FieldError name="read" /> }.erased(),
            }}
        </More>
    }
}

#[component]
pub(super) fn Limits() -> impl IntoView {
    view! {
        <More title="Budget, pace and privacy" names=&["max_budget", "max_tokens", "interactive", "private"]>
            <Text name="max_budget" label="Budget in US dollars (counts only known prices)" placeholder="no limit" keys="decimal" />
            <Text name="max_tokens" label="Tokens" placeholder="no limit" />
            <Check name="interactive" label="Wait for my guidance after each round" class=only_with("interactive") />
            <Check name="private" label="Keep it private: only I find it" />
        </More>
    }
}
