//! The `/settings/code-hosts` page, which lists and adds the tokens for pull requests.

use leptos::prelude::*;
use leptos_meta::Title;
use protocol::{CodeHostKind, api::review::CodeHostToken};

use super::{fields::PostForm, result_banner};
use crate::{
    FormPostResult, IntoErasedView, page::PageError, parts::options, sending::IdempotencyField,
};

const PAGE: &str = "/settings/code-hosts";

pub(crate) async fn page() -> Result<AnyView, PageError> {
    let engine = crate::request::engine()?;
    engine.require_admin()?;
    let tokens = engine.code_host_tokens().await?;
    let (typed, _) = FormPostResult::in_this_request().refusal();
    let kinds = CodeHostKind::ALL.iter().map(|kind| (kind.to_string(), kind.title().to_owned()));
    Ok(view! {
        <Title text="Code hosts" />
        <div class="settings">
            <h1>"Code hosts"</h1>
            {result_banner(FormPostResult::in_this_request())}
            <p>"With a token, every member can review the pull requests of the repositories that you list, read their code, and post reviews as the token's account."</p>
            <ul class="rules">{tokens.into_iter().map(token_row).collect_view()}</ul>
            <form class="stack card" method="post" action=crate::link(PAGE)>
                <IdempotencyField name="once" />
                <div class="fields">
                    <label class="field"><span>"Kind"</span><select name="kind">{options(typed.get("kind"), kinds)}</select></label>
                    <label class="field"><span>"Address, unless it is github.com or gitlab.com"</span><input type="url" name="url" placeholder="https://git.example.com" autocomplete="off" value=typed.get("url").to_owned() /></label>
                </div>
                <label class="field"><span>"Token"</span><input type="password" name="key" required=true autocomplete="off" /></label>
                <p class="faint">"On GitHub it needs to read contents and to write pull requests. On GitLab it needs the scope api. On Gitea it needs write:repository, write:issue and read:user."</p>
                <label class="field"><span>"Repositories"</span><input type="text" name="repositories" required=true placeholder="shop/api, tools/*" autocomplete="off" value=typed.get("repositories").to_owned() /></label>
                <p class="actions"><button class="button primary" name="action" value="add_code_host">"Test and save"</button> <span class="faint">"The token is stored encrypted, and is not shown again."</span></p>
            </form>
        </div>
    }
    .erased())
}

fn token_row(CodeHostToken { id, kind, url, account, repositories }: CodeHostToken) -> AnyView {
    view! {
        <li>
            <PostForm action="remove_code_host" label="Remove" id page=PAGE>
                <p><strong>{url}</strong> <br /> <span class="faint">{format!("{} · as {account} · for {}", kind.title(), repositories.join(", "))}</span></p>
            </PostForm>
        </li>
    }
    .erased()
}
