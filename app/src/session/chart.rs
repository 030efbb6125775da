//! The chart of each seat's confidence by round. Each seat has its own lane, so that points never
//! overlap.

use leptos::prelude::*;
use protocol::{Event, Seat, Stance};
use transcript::Transcript;

use super::{
    live::LiveSession,
    seats::{SeatMark, is_between_rounds, name_beside_mark, seat_class, seat_mark_text},
};
use crate::IntoErasedView;

/// With more rounds than this the confidence chart scrolls sideways, so that each point stays large
/// enough to click.
const MAX_ROUNDS_WITHOUT_SCROLLING: u32 = 8;
const PIXELS_PER_ROUND: u32 = 40;

/// A seat's stance after one turn.
#[derive(Clone, PartialEq)]
struct StanceChartPoint {
    turn: u32,
    round: u32,
    stance: Stance,
}

/// One seat's row of the chart.
#[derive(Clone, PartialEq)]
struct StanceChartRow {
    name: String,
    mark: String,
    class: String,
    points: Vec<StanceChartPoint>,
}

#[derive(Clone, PartialEq)]
struct StanceChartData {
    rounds: u32,
    lanes: Vec<StanceChartRow>,
    /// The interventions, each with the round that it followed. An intervention is a user's note or
    /// follow-up, or a turn by the contrarian (an extra seat that challenges the others).
    interventions: Vec<(u32, &'static str)>,
}

fn chart(transcript: &Transcript) -> Option<StanceChartData> {
    let lane = |seat: &Seat| {
        let turns = transcript.turns().filter(|turn| turn.seat == seat.id);
        let points: Vec<StanceChartPoint> = turns
            .filter_map(|turn| {
                Some(StanceChartPoint {
                    turn: turn.number,
                    round: turn.round,
                    stance: turn.stance.clone()?,
                })
            })
            .collect();
        let mark = seat_mark_text(transcript, seat);
        let class = seat_class(transcript, &seat.id);
        (!points.is_empty()).then(|| StanceChartRow {
            name: transcript.name_of(&seat.id),
            mark,
            class,
            points,
        })
    };
    let mut round = 0;
    let mut interventions = Vec::new();
    for entry in &transcript.entries {
        match &entry.event {
            Event::TurnFinished { turn } if is_between_rounds(transcript, &turn.seat) => {
                interventions.push((round, "the contrarian"))
            }
            Event::TurnFinished { turn } => round = turn.round,
            Event::Note { .. } => interventions.push((round, "a note")),
            Event::Continued { follow_up: Some(_), .. } => {
                interventions.push((round, "a follow-up"))
            }
            _ => {}
        }
    }
    let lanes: Vec<_> = transcript.speakers().filter_map(lane).collect();
    (!lanes.is_empty()).then(|| StanceChartData {
        rounds: transcript.round(),
        lanes,
        interventions,
    })
}

impl StanceChartData {
    /// Returns a round's horizontal position as a percentage, so that the chart fits any width and
    /// its text keeps its size.
    fn x(&self, round: f64) -> String {
        format!(
            "{:.2}%",
            (round - 0.5).clamp(0.01, f64::from(self.rounds) - 0.01) / f64::from(self.rounds)
                * 100.0
        )
    }

    fn width(&self) -> String {
        if self.rounds > MAX_ROUNDS_WITHOUT_SCROLLING {
            (self.rounds * PIXELS_PER_ROUND).to_string()
        } else {
            "100%".to_owned()
        }
    }

    fn lane(&self, name: &str, points: &[StanceChartPoint]) -> AnyView {
        let y = |point: &StanceChartPoint| {
            format!("{:.0}", 72.0 - 48.0 * point.stance.confidence.unwrap_or(0.0))
        };
        let x = |point: &StanceChartPoint| self.x(point.round.into());
        let stated: Vec<&StanceChartPoint> =
            points.iter().filter(|point| point.stance.confidence.is_some()).collect();
        let segment = |pair: &[&StanceChartPoint]| view! { <line class="trend" x1=x(pair[0]) y1=y(pair[0]) x2=x(pair[1]) y2=y(pair[1]) /> };
        let intervention_line = |(round, _): &(u32, &str)| {
            let line_x = self.x(f64::from(*round) + 0.5);
            view! { <line class="step-in" x1=line_x.clone() x2=line_x y1="0" y2="84" /> }
        };
        let dot = |point: &StanceChartPoint| {
            let description = format!(
                "{name}, round {}: {} ({})",
                point.round,
                point.stance.position,
                point.stance.details().join(", ")
            );
            let figure = format!("{:.0}%", point.stance.confidence.unwrap_or(0.0) * 100.0);
            view! {
                <g>
                    <a href=format!("#turn-{}", point.turn) aria-label=description.clone()>
                        <title>{description.clone()}</title>
                        <circle class="reach" cx=x(point) cy=y(point) r="14" />
                        {(point.stance.moved == Some(true)).then(|| view! { <circle class="moved" cx=x(point) cy=y(point) r="8" /> })}
                        <circle class="dot" cx=x(point) cy=y(point) r="4" />
                    </a>
                    <text x=x(point) y=y(point) dy="-13" aria-hidden="true">{figure}</text>
                </g>
            }
        };
        view! {
            <svg width=self.width() height="84" role="group" aria-label=format!("{name}'s confidence by round")>
                {self.interventions.iter().map(intervention_line).collect_view()}
                {stated.windows(2).map(segment).collect_view()}
                {stated.iter().copied().map(dot).collect_view()}
                {stated.is_empty().then(|| view! { <text x="50%" y="46">"It stated no confidence."</text> })}
            </svg>
        }
        .erased()
    }

    fn show(self) -> AnyView {
        let lane = |StanceChartRow { name, mark, class, points }: &StanceChartRow| {
            view! { <div class=format!("lane {class}")><SeatMark mark=mark.clone() /> {self.lane(name, points)}</div> }
        };
        let tick = |round: u32| view! { <text x=self.x(round.into()) y="14">{round}</text> };
        let intervention_labels: Vec<String> = self
            .interventions
            .iter()
            .take(8)
            .map(|(round, what)| format!("{what} after round {round}"))
            .collect();
        let dashes = (!intervention_labels.is_empty()).then(|| {
            format!(
                " A dashed line is someone stepping in: {}{}.",
                intervention_labels.join(", "),
                if self.interventions.len() > 8 { " and more" } else { "" }
            )
        });
        view! {
            <section class="chart" aria-labelledby="stances">
                <h2 class="label" id="stances">"Where each model stood"</h2>
                <div class="lanes">
                    {self.lanes.iter().map(lane).collect_view()}
                    <div class="lane axis" aria-hidden="true"><span></span><svg width=self.width() height="20">{(1..=self.rounds).map(tick).collect_view()}</svg></div>
                </div>
                <p class="faint">"Confidence by round, as each model reported it. A ring is a change of mind." {dashes}</p>
                <dl class="positions">{self.lanes.iter().map(positions).collect_view()}</dl>
            </section>
        }
        .erased()
    }
}

/// Lists a seat's first position, its last few changes of mind, and its current position.
fn positions(StanceChartRow { name, mark, class, points }: &StanceChartRow) -> AnyView {
    let mut shown: Vec<&StanceChartPoint> = points
        .iter()
        .rev()
        .enumerate()
        .filter(|(back, point)| *back == 0 || point.stance.moved == Some(true))
        .map(|(_, point)| point)
        .take(3)
        .chain(points.first())
        .collect();
    shown.reverse();
    shown.dedup_by(|later, earlier| later.stance.position == earlier.stance.position);
    let position = |point: &StanceChartPoint| {
        view! {
            <dd><a class="faint" href=format!("#turn-{}", point.turn)>{format!("Round {}", point.round)}</a> <span dir="auto">{point.stance.position.clone()}</span></dd>
        }
    };
    view! { <div class=class.clone()><dt><SeatMark mark=mark.clone() /> {name_beside_mark(name)}</dt> {shown.into_iter().map(position).collect_view()}</div> }.erased()
}

#[component]
pub(super) fn StanceChart(live: LiveSession) -> impl IntoView {
    let chart = live.memo(chart);
    move || chart.get().map(StanceChartData::show)
}
