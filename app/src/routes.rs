//! The table that maps URL paths to pages, and the root component that renders the matched page.

use std::{collections::BTreeMap, pin::Pin};

use axum::http::Uri;
use leptos::{prelude::*, server_fn::error::ServerFnUrlError, tachys::reactive_graph::OwnedView};
use leptos_meta::{Title, provide_meta_context};

use crate::{
    IntoErasedView, activity, archive,
    island::{self, Island, NonSessionIsland},
    measuring::{runners, studies, study},
    new_session,
    page::{PageError, UnsentText, full_title},
    parts::{MessageText, escape_html},
    session::{self, changes, compare, fork},
    settings,
    sidebar::Sidebar,
    sign_in,
    visitor::visitor,
};

type PageFuture = Pin<Box<dyn Future<Output = Result<AnyView, PageError>> + Send>>;
type PageHandler = fn(ParsedPageUrl) -> PageFuture;

const PAGES: &[(&str, PageHandler)] = &[
    ("/", |address| {
        if visitor().may_write {
            form_page(address)
        } else {
            Box::pin(archive::page(address.query))
        }
    }),
    ("/new", form_page),
    ("/archive", |address| Box::pin(archive::page(address.query))),
    ("/activity", |_| island_page(activity::load(), NonSessionIsland::Activity)),
    ("/runners", |_| island_page(runners::load(), NonSessionIsland::Runners)),
    ("/studies", |_| Box::pin(studies::page())),
    ("/studies/{id}", |address| island_page(study::load(address.name), NonSessionIsland::Study)),
    ("/settings", |address| Box::pin(settings::page(address.get("month")))),
    ("/settings/accounts/{account}", |address| Box::pin(settings::account::page(address.name))),
    ("/settings/models", |_| Box::pin(settings::models::page())),
    ("/settings/code-hosts", |_| Box::pin(settings::code_hosts::page())),
    ("/settings/webhooks", |_| Box::pin(settings::webhooks::page())),
    ("/settings/retention", |address| Box::pin(settings::retention::page(address.get("days")))),
    ("/settings/dismissals", |_| Box::pin(settings::dismissals::page())),
    ("/settings/audit", |address| Box::pin(settings::audit::page(address.query))),
    ("/sign-in", |address| Box::pin(sign_in::sign_in(address.get("next")))),
    ("/welcome/{token}", |address| Box::pin(sign_in::welcome(address.name))),
    ("/s/{id}", session_page),
    ("/s/{id}/fork", |address| {
        island_page(fork::load(address.name.clone(), address.get("turn")), NonSessionIsland::Fork)
    }),
    ("/s/{id}/changes", |address| Box::pin(changes::page(address.name))),
    ("/s/{id}/compare", |address| Box::pin(compare::page(address.name))),
    ("/s/{id}/post", |address| Box::pin(session::post::page(address.name))),
    ("/s/{id}/context", context_page),
    ("/shared/{id}", session_page),
    ("/shared/{id}/context", context_page),
    ("/shared/{id}/changes", |address| Box::pin(changes::page(address.name))),
];

pub fn page_paths() -> impl Iterator<Item = &'static str> {
    PAGES.iter().map(|(path, _)| *path)
}

fn form_page(address: ParsedPageUrl) -> PageFuture {
    let page = new_session::load(
        address.get("demo").is_some(),
        address.get("mode"),
        address.get("preset"),
        address.get("topic"),
        address.get("session"),
    );
    island_page(page, NonSessionIsland::New)
}

fn session_page(address: ParsedPageUrl) -> PageFuture {
    island_page(
        session::load(address.name.clone(), address.number("comment")),
        |page: session::SessionPageData| page,
    )
}

fn context_page(address: ParsedPageUrl) -> PageFuture {
    let number = address.number("document");
    let name = address.get("name");
    let words = address.get("words");
    Box::pin(session::context_page(
        address.name,
        session::ContextDocumentQuery { number, name, words },
    ))
}

/// The parsed URL of a page request.
#[derive(Clone, Default)]
pub struct ParsedPageUrl {
    /// The pattern from [`page_paths`] that the router matched.
    route: Option<String>,
    path: String,
    /// The value of the path's `{id}` or `{token}` parameter.
    name: String,
    query: String,
    parameters: BTreeMap<String, String>,
}

impl ParsedPageUrl {
    pub fn new(route: Option<String>, name: String, uri: &Uri) -> Self {
        let query = uri.query().unwrap_or_default().to_owned();
        let parameters = protocol::input::query(&query).unwrap_or_default();
        Self { route, path: uri.path().to_owned(), name, query, parameters }
    }

    /// Returns the address of the sign-in page, for showing an error from a single sign-on
    /// callback.
    pub fn sign_in() -> Self {
        Self { route: Some("/sign-in".to_owned()), ..Self::default() }
    }

    fn get(&self, name: &str) -> Option<String> {
        self.parameters.get(name).cloned()
    }

    fn number<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        self.get(name)?.parse().ok()
    }
}

#[component]
pub(crate) fn App() -> impl IntoView {
    provide_meta_context();
    let address = use_context::<ParsedPageUrl>().unwrap_or_default();
    let path = address.path.clone();
    let found = PAGES.iter().find(|(route, _)| Some(*route) == address.route.as_deref());
    // When a server function refuses a form that was posted without JavaScript, Leptos redirects
    // back with the error in this parameter.
    let refusal =
        address.get("__err").map(|error| ServerFnUrlError::<PageError>::decode_err(&error));
    if let Some(PageError::Unsent(_, text)) = &refusal {
        provide_context(UnsentText(text.clone()));
    }
    let has_no_refusal = refusal.is_none();
    let refusal = refusal.map(|error| view! { <MessageText text=error.to_string() /> });
    crate::form::provide_refusal_claim();
    let loading = found.map(|(_, page)| page(address));
    let page = async move {
        let page = match loading {
            Some(loading) => loading.await,
            None => Err(PageError::NotFound),
        };
        OwnedView::new(page.unwrap_or_else(error_page))
    };
    let sidebar = async move {
        let recent = if visitor().has_app_access {
            crate::recent::load(path.clone()).await.unwrap_or_default()
        } else {
            String::new()
        };
        view! { <Sidebar path recent /> }
    };
    view! {
        // Leptos does not escape the title, and a session's title may contain `</title>`.
        <Title formatter=|page| escape_html(&full_title(page)) />
        {Suspend::new(sidebar)}
        <p id="disconnected" class="callout bad" role="alert" hidden=true></p>
        <main id="main" tabindex="-1">
            <p id="refusal" class="callout bad" role="alert" hidden=has_no_refusal>{refusal}</p>
            {Suspend::new(page)}
        </main>
        <aside id="quoted" popover="auto" tabindex="-1" aria-label="The quoted passage">
            <p class="actions">
                <a class="button">"Go to this turn"</a>
                <button type="button" class="quiet icon-close" popovertarget="quoted" popovertargetaction="hide">"Close"</button>
            </p>
            <div></div>
        </aside>
    }
}

fn island_page<T: From<D> + 'static, D, I: Island>(
    data: impl Future<Output = Result<D, PageError>> + Send + 'static,
    island: fn(T) -> I,
) -> PageFuture {
    Box::pin(async move { Ok(island::page(island(data.await?.into()))) })
}

fn error_page(error: PageError) -> AnyView {
    crate::request::set_status(error.status());
    let heading = match error.status() {
        404 => "Not found",
        401 | 403 => "This is not open to you",
        _ => "This page cannot be shown",
    };
    view! {
        <Title text=heading />
        <section class="empty">
            <h1>{heading}</h1>
            <p><MessageText text=error.to_string() /></p>
            <a class="button" href=crate::link("/")>"Go to the first page"</a>
        </section>
    }
    .erased()
}
