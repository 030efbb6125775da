//! The `/settings/code-hosts` page, which lists and adds the tokens for pull requests.

use leptos::prelude::*;
use leptos_meta::Title;
use protocol::{CodeHostKind, api::review::CodeHostToken};

use super::fields::{KeyInput, RemovalForm};
use crate::{
    IntoErasedView,
    form::{Form, FormState, Input, Select, result_banner},
    page::PageError,
};

const PAGE: &str = "/settings/code-hosts";

pub(crate) async fn page() -> Result<AnyView, PageError> {
    let engine = crate::request::engine()?;
    engine.require_admin()?;
    let tokens = engine.code_host_tokens().await?;
    let state = FormState::page(PAGE, |form| form.get("action") == "add_code_host");
    let kinds =
        CodeHostKind::ALL.iter().map(|kind| (kind.to_string(), kind.title().to_owned())).collect();
    Ok(view! {
        <Title text="Code hosts" />
        <div class="settings">
            <h1>"Code hosts"</h1>
            {result_banner()}
            <p>"With a token, every member can review the pull requests of the repositories that you list, read their code, and post reviews as the token's account."</p>
            <ul class="rules">{tokens.into_iter().map(token_row).collect_view()}</ul>
            <Form state class="stack card">
                <div class="fields">
                    <Select name="kind" label="Kind" choices=kinds />
                    <Input name="url" kind="url" label="Address, unless it is github.com or gitlab.com" placeholder="https://git.example.com" autocomplete="off" />
                </div>
                <KeyInput label="Token" field="token" />
                <p class="faint">"On GitHub it needs to read contents and to write pull requests. On GitLab it needs the scope api. On Gitea it needs write:repository, write:issue and read:user."</p>
                <Input name="repositories" label="Repositories" required=true placeholder="shop/api, tools/*" autocomplete="off" />
                <p class="actions"><button class="button primary" name="action" value="add_code_host">"Test and save"</button> <span class="faint">"The token is stored encrypted, and is not shown again."</span></p>
            </Form>
        </div>
    }
    .erased())
}

fn token_row(CodeHostToken { id, kind, url, account, repositories }: CodeHostToken) -> AnyView {
    let details = format!("{} · as {account} · for {}", kind.title(), repositories.join(", "));
    let effect = format!("The token of {account} on {url}, and posting reviews with it");
    view! {
        <li>
            <p><strong>{url}</strong> <br /> <span class="faint">{details}</span></p>
            <RemovalForm action="remove_code_host" summary="Remove" button="Remove the token" id page=PAGE><li>{effect}</li></RemovalForm>
        </li>
    }
    .erased()
}
