//! The settings section in which an admin manages accounts and invitations.

use leptos::prelude::*;
use protocol::{
    accounts::{Account, AccountRole},
    pages::ApiTokenOrInvitation,
};

use super::fields::{PostForm, cap_field_value};
use crate::{
    IntoErasedView,
    parts::{LocalTime, as_choice, options},
    sending::{IdempotencyField, ShownValue},
};

fn roles(chosen: AccountRole) -> AnyView {
    let roles = options(chosen.as_str(), AccountRole::ALL.iter().map(as_choice));
    view! { <label class="field short"><span>"Role"</span><select name="role">{roles}</select></label> }.erased()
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
    let colleagues: Vec<String> = accounts
        .iter()
        .filter(|account| account.active)
        .map(|account| account.name.clone())
        .collect();
    view! {
        <section>
            <h2>"People"</h2>
            <p class="faint">"A viewer reads. A member also starts sessions, and steers their own. An admin steers any, and manages this page."</p>
            <ul class="rules">{accounts.into_iter().map(|account| person(account, &colleagues)).collect_view()} {invitations.into_iter().map(invitation).collect_view()}</ul>
            <PostForm action="invite" label="Make an invitation link">{roles(AccountRole::Member)}</PostForm>
        </section>
    }
    .erased()
}

fn person(
    Account { name, role, active, monthly_cap_usd, .. }: Account,
    colleagues: &[String],
) -> AnyView {
    let data = account_data(name.clone(), active, colleagues);
    let cap = monthly_cap_usd.map(|usd| format!(" · at most ${usd} a month")).unwrap_or_default();
    let status = if active { format!("{role}{cap}") } else { "deactivated".to_owned() };
    let (switch, label) =
        if active { ("deactivate", "Deactivate") } else { ("activate", "Activate") };
    view! {
        <li>
            <details>
                <summary><strong>{name.clone()}</strong> " " <span class="faint">{status}</span></summary>
                <form class="row" method="post" action=crate::link("/settings")>
                    <input type="hidden" name="name" value=name />
                    <IdempotencyField name="once" />
                    <ShownValue name="seen_role" value=role.as_str() />
                    <ShownValue name="seen_cap" value=cap_field_value(monthly_cap_usd) />
                    {roles(role)}
                    <label class="field short"><span>"Monthly cap, $"</span><input name="cap" inputmode="decimal" placeholder="none" value=cap_field_value(monthly_cap_usd) /></label>
                    <button class="button" name="action" value="save_account">"Save"</button>
                    {active.then(|| view! { <button class="button" name="action" value="reset">"Reset password"</button> })}
                    <button class="button" class:bad=active name="action" value=switch>{label}</button>
                </form>
                {data}
            </details>
        </li>
    }
    .erased()
}

fn account_data(name: String, is_active: bool, colleagues: &[String]) -> AnyView {
    let others = options("", colleagues.iter().filter(|other| **other != name).map(as_choice));
    let address = crate::link(format!("/api/v1/accounts/{}/data", crate::escape_for_url(&name)));
    let name_field = move || view! { <input type="hidden" name="name" value=name.clone() /> };
    let hand_over_name = name_field();
    let erase_name = name_field();
    view! {
        <details class="their-data">
            <summary>"Their data"</summary>
            <p><a href=address>"Download it"</a></p>
            <PostForm action="hand_over" label="Hand them over">
                {hand_over_name}
                <label class="field"><span>"Give their sessions, private ones too, to"</span><select name="to">{others}</select></label>
            </PostForm>
            {if is_active {
                view! { <p class="faint">"To erase their data, deactivate the account first."</p> }.erased()
            } else {
                view! {
                    <PostForm action="erase" label="Erase for good">
                        {erase_name}
                        <label class="field"><span>"To erase the account, its sessions and its comments, type its name"</span><input name="confirm" required=true autocomplete="off" /></label>
                    </PostForm>
                }.erased()
            }}
        </details>
    }
    .erased()
}
