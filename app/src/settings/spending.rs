//! The settings section that shows the team's spending in a month and sets its monthly cap.

use leptos::prelude::*;
use protocol::{
    Price, Spend,
    accounts::{MonthlySpending, SpendRow},
    study::total,
};

use super::fields::{PostForm, cap_field_value};
use crate::{
    IntoErasedView,
    form::{Input, ShownValue},
};

pub(super) fn spending(MonthlySpending { month, team_cap_usd, rows }: MonthlySpending) -> AnyView {
    let row = |class: &'static str, name: String, spend: Spend| {
        view! {
            <tr class=class><th scope="row">{name}</th><td>{spend.calls}</td><td>{spend.token_cell()}</td><td>{spend.cost_cell()}</td></tr>
        }
    };
    let person = |rows: &[SpendRow]| {
        let name = rows[0].person.clone().unwrap_or_else(|| "No account".to_owned());
        let models = rows.iter().map(|one| row("model", one.model.clone(), one.spend));
        (row("person", name, total(rows.iter().map(|one| &one.spend))), models.collect_view())
    };
    let assumed_usd = total(rows.iter().map(|row| &row.spend)).assumed_usd;
    let table = if rows.is_empty() {
        view! { <p class="faint">"Nothing was spent in this month."</p> }.erased()
    } else {
        view! {
            <table class="figures costs">
                <thead><tr><th>"Person and model"</th><th>"Calls"</th><th>"Tokens"</th><th>"Cost"</th></tr></thead>
                <tbody>{rows.chunk_by(|a, b| a.person == b.person).map(person).collect_view()} {row("total", "Total".to_owned(), total(rows.iter().map(|one| &one.spend)))}</tbody>
            </table>
        }
        .erased()
    };
    view! {
        <section id="spend">
            <h2>"Spend"</h2>
            <form class="row" action=crate::link("/settings#spend")>
                <label class="field"><span>"Month, in UTC"</span><input type="month" name="month" value=month /></label>
                <button class="button">"Show"</button>
            </form>
            {table}
            <PostForm action="team_cap" label="Save the cap">
                <ShownValue name="seen_cap" value=cap_field_value(team_cap_usd) />
                <Input name="cap" label="Monthly cap on the team's total, $" input_mode="decimal" placeholder="none" value=cap_field_value(team_cap_usd) />
            </PostForm>
            <p class="faint">{format!(
                "At a cap, no further turn starts. A model of unknown price counts at ${} in and ${} out per million tokens, which comes to ${assumed_usd:.2} in this month.",
                Price::ASSUMED.input, Price::ASSUMED.output,
            )}</p>
        </section>
    }
    .erased()
}
