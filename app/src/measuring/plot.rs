//! The scatter plot of quality against cost for the models or set-ups that a study compares. The
//! table below the plot has the same figures.

use leptos::prelude::*;
use protocol::{
    Spend,
    study::{Study, StudyArmResults},
};

use crate::IntoErasedView;

const TOP: f64 = 16.0;
const HEIGHT: f64 = 220.0;
/// The plot's left edge. Horizontal positions are percentages of the width, so that the plot
/// stretches and its text does not.
const LEFT: f64 = 12.0;
const WIDTH: f64 = 80.0;

fn y(fraction: f64) -> String {
    format!("{:.1}", TOP + (1.0 - fraction) * HEIGHT)
}

fn x(fraction: f64) -> String {
    format!("{:.1}%", LEFT + fraction * WIDTH)
}

pub(super) fn plot(study: &Study) -> AnyView {
    let arms: Vec<_> = study
        .arms
        .iter()
        .enumerate()
        .filter_map(|(index, arm)| Some((index, arm, arm.rate?)))
        .collect();
    let in_dollars = arms.iter().all(|(_, arm, _)| {
        arm.spend.unpriced_calls == 0 && arm.spend.cost_usd.is_some_and(|usd| usd > 0.0)
    });
    let cost = |arm: &StudyArmResults| {
        let total =
            if in_dollars { arm.spend.cost_usd.unwrap_or(0.0) } else { arm.spend.tokens() as f64 };
        total / f64::from(arm.finished)
    };
    let Some(max_cost) =
        arms.iter().map(|(_, arm, _)| cost(arm).max(f64::MIN_POSITIVE)).reduce(f64::max)
    else {
        return ().erased();
    };
    let amount = |value: f64| {
        if in_dollars {
            Spend { cost_usd: Some(value), ..Spend::default() }.cost()
        } else {
            format!("{value:.0}")
        }
    };

    let level = |fraction: f64| {
        view! {
            <line class="level" x1=x(0.0) x2="100%" y1=y(fraction) y2=y(fraction) />
            <text class="left" x=x(0.0) dx="-6" y=y(fraction) dy="4">{format!("{:.0}%", fraction * 100.0)}</text>
        }
    };
    let tick = |fraction: f64| view! { <text x=x(fraction) y=y(0.0) dy="26">{amount(max_cost * fraction)}</text> };

    let mut points = Vec::new();
    let mut legend = Vec::new();
    for (index, arm, rate) in arms.iter().copied() {
        let point_x = x(cost(arm) / max_cost);
        let class = format!("seat-{}", index % 6);
        // A point is shifted left for each earlier point of about the same cost, so that they do
        // not overlap.
        let overlaps = arms
            .iter()
            .filter(|(other, near, _)| {
                *other < index && (cost(near) - cost(arm)).abs() < max_cost / 50.0
            })
            .count();
        points.push(view! {
            <g class=class.clone() transform=format!("translate(-{})", overlaps * 21)>
                <line class="spread" x1=point_x.clone() x2=point_x.clone() y1=y(rate.low) y2=y(rate.high) />
                <circle cx=point_x.clone() cy=y(rate.value) r="10" />
                <text class="number" x=point_x y=y(rate.value) dy="4">{index + 1}</text>
            </g>
        });
        legend.push(view! { <span class=class><span class="seat-mark" aria-hidden="true" data-mark=index + 1></span> {arm.name.clone()}</span> });
    }

    let axes = format!(
        "{} against {} for each trial.",
        study.rate_name(),
        if in_dollars { "cost" } else { "tokens" }
    );
    view! {
        <figure class="plot">
            <svg width="100%" height="272" role="img" aria-label=axes.clone()>
                {[0.0, 0.25, 0.5, 0.75, 1.0].map(level).collect_view()}
                {[0.0, 0.5, 1.0].map(tick).collect_view()}
                {points}
            </svg>
            <figcaption><p class="actions">{legend}</p><p class="faint">{axes + " Up and to the left is better. Each line is a 95% confidence interval."}</p></figcaption>
        </figure>
    }
    .erased()
}
