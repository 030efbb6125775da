//! The table that shows which models agree with each claim of a verdict.

use leptos::prelude::*;
use protocol::SeatId;
use transcript::{ClaimRow, ClaimTable, ClaimTableCell, FinalAnswer, SeatClaimPosition};

use super::{live::LiveSession, seats::seat_class};
use crate::{IntoErasedView, parts::MessageText};

/// With more models than this, each claim's cells wrap below the claim, so that the table need not
/// scroll.
const MAX_COLUMNS: usize = 3;

pub(super) fn table(
    live: LiveSession,
    answer: &FinalAnswer,
    anchor: Memo<Option<&'static str>>,
) -> Option<AnyView> {
    let FinalAnswer { claims, names, .. } = answer;
    let transcript = live.transcript.read_untracked();
    let heading = |seat: &SeatId| {
        view! {
            <th scope="col" class=seat_class(&transcript, seat)>
                {names.model(seat)} {names.role(seat).map(|role| view! { " " <span class="faint">{role}</span> })}
            </th>
        }
    };
    let row = |row: &ClaimRow| {
        let cells = claims
            .seats
            .iter()
            .zip(&row.cells)
            .map(|(seat, seat_cell)| cell(live, names.with_role(seat), seat_cell));
        view! {
            <tr>
                <th scope="row" dir="auto"><MessageText text=row.claim.text.clone() /> <span class="faint">{row.summary.clone()}</span></th>
                {cells.collect_view()}
            </tr>
        }
    };
    let class = if claims.seats.len() > MAX_COLUMNS { "claims wrapped" } else { "claims" };
    (!claims.rows.is_empty()).then(|| view! {
        <h3 id=anchor>{ClaimTable::HEADING}</h3>
        <div class=class>
            <table>
                <thead><tr><th scope="col">"Claim"</th>{claims.seats.iter().map(heading).collect_view()}</tr></thead>
                <tbody>{claims.rows.iter().map(row).collect_view()}</tbody>
            </table>
        </div>
        <p class="faint legend">{ClaimTable::LEGEND}</p>
    }.erased())
}

fn cell(live: LiveSession, model: String, seat_cell: &ClaimTableCell) -> AnyView {
    let quotation = seat_cell.cell.as_ref().map(|cell| {
        let (before, words, after) = cell.in_sentence();
        let [before, words, after] = [before, words, after].map(str::to_owned);
        let address = cell.turn.map(|number| live.address(&format!("turn-{number}")));
        view! {
            <a href=address data-words=cell.passage.clone().unwrap_or_default()>
                <q dir="auto">{(!before.is_empty()).then_some(before)}<mark>{words}</mark>{(!after.is_empty()).then_some(after)}</q>
            </a>
        }
    });
    let class = match seat_cell.kind {
        SeatClaimPosition::Agrees => "holds",
        SeatClaimPosition::Disagrees => "disputes",
        SeatClaimPosition::Unverified => "unchecked",
        SeatClaimPosition::DidNotSay => "silent",
        SeatClaimPosition::Absent => "absent",
    };
    view! {
        <td class=class data-seat=model>
            <strong>{seat_cell.word()}</strong> {seat_cell.detail().map(|detail| view! { <span class="faint">{format!(" {detail}")}</span> })}
            {quotation}
        </td>
    }
    .erased()
}
