//! The settings section in which an admin manages accounts and invitations.

use leptos::prelude::*;
use protocol::{
    accounts::{Account, AccountRole},
    pages::ApiTokenOrInvitation,
};

use super::fields::{PostForm, cap_field_value};
use crate::{
    IntoErasedView,
    form::{Form, FormState, Input, Select, ShownValue},
    parts::{LocalTime, as_choice},
};

fn roles(chosen: AccountRole) -> AnyView {
    let choices = AccountRole::ALL.iter().map(as_choice).collect();
    view! { <Select name="role" label="Role" choices value=chosen.as_str() class="short" /> }
        .erased()
}

pub(super) fn people(accounts: Vec<Account>, invitations: Vec<ApiTokenOrInvitation>) -> AnyView {
    if accounts.is_empty() {
        return view! {
            <section>
                <h2>"People"</h2>
                <PostForm action="invite" label="Make the first admin">
                    <p>"There is no sign-in, and only this machine can reach the server. The first account turns sign-in on."</p>
                </PostForm>
            </section>
        }
        .erased();
    }
    let invitation = |ApiTokenOrInvitation { id, label, created_at, .. }| {
        view! {
            <li><PostForm action="revoke_invitation" label="Revoke" id><p>{format!("An open invitation for a new {label}, made ")} <LocalTime at=created_at /></p></PostForm></li>
        }
    };

    view! {
        <section>
            <h2>"People"</h2>
            <p class="faint">"A viewer reads. A member also starts sessions, and steers their own. An admin steers any, and manages this page."</p>
            <ul class="rules">{accounts.into_iter().map(person).collect_view()} {invitations.into_iter().map(invitation).collect_view()}</ul>
            <PostForm action="invite" label="Make an invitation link">{roles(AccountRole::Member)}</PostForm>
        </section>
    }
    .erased()
}

fn person(Account { name, role, active, monthly_cap_usd, .. }: Account) -> AnyView {
    let data = crate::link(format!("/settings/accounts/{}", crate::escape_for_url(&name)));
    let state = FormState::page("/settings", |form| form.get("name") == name);
    let cap = monthly_cap_usd.map(|usd| format!(" · at most ${usd} a month")).unwrap_or_default();
    let status = if active { format!("{role}{cap}") } else { "deactivated".to_owned() };
    let (switch, label) =
        if active { ("deactivate", "Deactivate") } else { ("activate", "Activate") };
    view! {
        <li>
            <details open=state.has_come_back()>
                <summary><strong>{name.clone()}</strong> " " <span class="faint">{status}</span></summary>
                <Form state class="row">
                    <input type="hidden" name="name" value=name />
                    <ShownValue name="seen_role" value=role.as_str() />
                    <ShownValue name="seen_cap" value=cap_field_value(monthly_cap_usd) />
                    {roles(role)}
                    <Input name="cap" label="Monthly cap, $" input_mode="decimal" placeholder="none" value=cap_field_value(monthly_cap_usd) class="short" />
                    <button class="button" name="action" value="save_account">"Save"</button>
                    {active.then(|| view! { <button class="button" name="action" value="reset">"Reset password"</button> })}
                    <button class="button" class:bad=active name="action" value=switch>{label}</button>
                </Form>
                <p><a href=data>"Download, hand over or erase their data"</a></p>
            </details>
        </li>
    }
    .erased()
}
