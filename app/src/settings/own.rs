//! The settings sections that every user has: appearance, account and API tokens.

use leptos::prelude::*;
use protocol::{accounts::MonthlySpending, pages::ApiTokenOrInvitation};

use super::fields::{PostForm, RemovalForm};
use crate::{
    IntoErasedView,
    form::{Checkbox, Form, FormState, Input, Select, choices},
    parts::{LocalTime, MessageText},
    visitor::visitor,
};

pub(super) fn appearance() -> AnyView {
    let visitor = visitor();
    let themes =
        choices([("system", "As the system has it"), ("light", "Light"), ("dark", "Dark")]);
    view! {
        <section>
            <h2>"In this browser"</h2>
            <PostForm action="theme" label="Save">
                <Select name="theme" label="Theme" choices=themes value=visitor.theme />
                <Checkbox name="slash" label="The / key goes to search" checked=visitor.has_search_shortcut />
            </PostForm>
        </section>
    }
    .erased()
}

pub(super) fn account(
    spending: MonthlySpending,
    cap: Option<f64>,
    sign_in: &engine::SignInSettings,
) -> AnyView {
    let spent = protocol::study::total(spending.rows.iter().map(|row| &row.spend)).counted_usd();
    let own = cap
        .map_or("You have no cap of your own.".to_owned(), |cap| format!("Your cap is ${cap:.2}."));
    let team =
        spending.team_cap_usd.map(|cap| format!(" The team's is ${cap:.2}.")).unwrap_or_default();
    view! {
        <section>
            <h2>"Your account"</h2>
            <Form state=FormState::posted_to(Some(crate::link("/sign-out"))) class="row">
                <p>"You are signed in as " <strong>{visitor().name}</strong> "."</p>
                <button class="button">"Sign out"</button>
            </Form>
            <p>{format!("You have spent ${spent:.2} this month. {own}{team}")}</p>
            <p class="actions">
                <a class="button" href=crate::link(format!("/api/v1/accounts/{}/data", crate::escape_for_url(&visitor().name.unwrap_or_default())))>"Download your data"</a>
                {sign_in.oidc.as_ref().map(|oidc| view! { <a class="button" href=crate::link("/sign-in/oidc?own=true")>{format!("Use {} for this account", oidc.name)}</a> })}
            </p>
            {sign_in.passwords.then(|| view! { <PostForm action="password" label="Change password">
                <input hidden=true name="username" autocomplete="username" value=visitor().name />
                <Input name="present_password" kind="password" label="Present password" autocomplete="current-password" required=true />
                <Input name="password" kind="password" label="New password" autocomplete="new-password" required=true />
            </PostForm> })}
        </section>
    }
    .erased()
}

pub(super) fn tokens(tokens: Vec<ApiTokenOrInvitation>) -> AnyView {
    let row = |ApiTokenOrInvitation { id, label, read_only, created_at, last_used_at }| {
        let effect = format!("Every script that uses the token “{label}”");
        view! {
            <li>
                    <p>
                        <strong>{label}</strong> <br />
                        <span class="faint">
                            {if read_only { "Read-only · made " } else { "Full access · made " }} <LocalTime at=created_at />
                            {last_used_at.map_or_else(|| " · never used".erased(), |at| view! { " · last used " <LocalTime at /> }.erased())}
                        </span>
                    </p>
                <RemovalForm action="revoke_token" summary="Revoke" button="Revoke the token" id><li>{effect}</li></RemovalForm>
            </li>
        }
    };
    view! {
        <section>
            <h2>"API tokens"</h2>
            <p class="faint">
                <MessageText text=format!("For the command line, run `modelrunner login {}`. For scripts, see the ", visitor().origin) />
                <a href=crate::link("/api/v1/docs")>"API reference"</a> "."
            </p>
            <ul class="rules">{tokens.into_iter().map(row).collect_view()}</ul>
            <PostForm action="create_token" label="Make a token">
                <Input name="label" label="What it is for" required=true placeholder="My laptop" />
                <Select name="scope" label="Access" choices=choices([("read", "Read-only"), ("full", "Full")]) />
            </PostForm>
        </section>
    }
    .erased()
}
