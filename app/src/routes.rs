//! Which page stands at which address.

use std::{collections::BTreeMap, pin::Pin};

use axum::http::Uri;
use leptos::{prelude::*, server::ServerActionError, tachys::reactive_graph::OwnedView};
use leptos_meta::{Title, provide_meta_context};

use crate::{
    Erase, activity, archive,
    island::{self, Island, OtherPage},
    measuring::{runners, study},
    new_session,
    page::{PageError, full_title},
    parts::{Advice, escaped},
    session::{self, changes, compare, fork},
    settings,
    sidebar::Sidebar,
    sign_in,
    visitor::visitor,
};

type Loading = Pin<Box<dyn Future<Output = Result<AnyView, PageError>> + Send>>;
type Page = fn(Address) -> Loading;

const PAGES: &[(&str, Page)] = &[
    ("/", |at| if visitor().may_write { form_page(at) } else { Box::pin(archive::page(at.query)) }),
    ("/new", form_page),
    ("/archive", |at| Box::pin(archive::page(at.query))),
    ("/activity", |_| live(activity::load(), OtherPage::Activity)),
    ("/runners", |_| live(runners::load(), OtherPage::Runners)),
    ("/studies/{id}", |at| live(study::load(at.name), OtherPage::Study)),
    ("/settings", |at| Box::pin(settings::page(at.get("month")))),
    ("/settings/models", |_| Box::pin(settings::models::page())),
    ("/settings/webhooks", |_| Box::pin(settings::webhooks::page())),
    ("/settings/retention", |at| Box::pin(settings::retention::page(at.get("days")))),
    ("/settings/dismissals", |_| Box::pin(settings::dismissals::page())),
    ("/settings/audit", |at| Box::pin(settings::audit::page(at.query))),
    ("/sign-in", |at| Box::pin(sign_in::sign_in(at.get("next")))),
    ("/welcome/{token}", |at| Box::pin(sign_in::welcome(at.name))),
    ("/s/{id}", session_page),
    ("/s/{id}/fork", |at| live(fork::load(at.name.clone(), at.number("turn")), OtherPage::Fork)),
    ("/s/{id}/changes", |at| Box::pin(changes::page(at.name))),
    ("/s/{id}/compare", |at| Box::pin(compare::page(at.name))),
    ("/s/{id}/context", context_page),
    ("/shared/{id}", session_page),
    ("/shared/{id}/context", context_page),
    ("/shared/{id}/changes", |at| Box::pin(changes::page(at.name))),
];

pub fn page_paths() -> impl Iterator<Item = &'static str> {
    PAGES.iter().map(|(path, _)| *path)
}

fn form_page(at: Address) -> Loading {
    let page = new_session::load(
        at.get("demo").is_some(),
        at.get("mode"),
        at.get("preset"),
        at.get("topic"),
        at.get("session"),
    );
    live(page, OtherPage::New)
}

fn session_page(at: Address) -> Loading {
    live(session::load(at.name.clone(), at.number("comment")), |page: session::SessionPage| page)
}

fn context_page(at: Address) -> Loading {
    let number = at.number("document");
    let name = at.get("name");
    let words = at.get("words");
    Box::pin(session::context_page(at.name, session::WantedDocument { number, name, words }))
}

#[derive(Clone, Default)]
pub struct Address {
    /// The one of [`page_paths`] that the router matched.
    route: Option<String>,
    path: String,
    /// What stands in the path for its `{id}` or `{token}`.
    name: String,
    query: String,
    parameters: BTreeMap<String, String>,
}

impl Address {
    pub fn new(route: Option<String>, name: String, uri: &Uri) -> Self {
        let query = uri.query().unwrap_or_default().to_owned();
        let parameters = protocol::input::query(&query).unwrap_or_default();
        Self { route, path: uri.path().to_owned(), name, query, parameters }
    }

    /// The address of the sign-in page, for a refusal on the way back from a provider.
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
    let at = use_context::<Address>().unwrap_or_default();
    let path = at.path.clone();
    let found = PAGES.iter().find(|(route, _)| Some(*route) == at.route.as_deref());
    let loading = found.map(|(_, page)| {
        // A form that is posted with no script is sent back with these if it is refused.
        if let (Some(path), Some(error)) = (at.get("__path"), at.get("__err")) {
            provide_context(ServerActionError::new(&path, &error));
        }
        page(at)
    });
    let page = async move {
        let page = match loading {
            Some(loading) => loading.await,
            None => Err(PageError::NotFound),
        };
        OwnedView::new(page.unwrap_or_else(error_page))
    };
    let sidebar = async move {
        let recent = if visitor().is_inside {
            crate::recent::load(path.clone()).await.unwrap_or_default()
        } else {
            String::new()
        };
        view! { <Sidebar path recent /> }
    };
    view! {
        // Leptos writes a title as it is, and a session's may hold the closing tag.
        <Title formatter=|page| escaped(&full_title(page)) />
        {Suspend::new(sidebar)}
        <p id="disconnected" class="callout bad" role="alert" hidden=true></p>
        <main id="main" tabindex="-1">{Suspend::new(page)}</main>
        <aside id="quoted" popover="auto" tabindex="-1" aria-label="The quoted passage">
            <p class="actions">
                <a class="button">"Go to this turn"</a>
                <button type="button" class="quiet icon-close" popovertarget="quoted" popovertargetaction="hide">"Close"</button>
            </p>
            <div></div>
        </aside>
    }
}

fn live<T: From<D> + 'static, D, I: Island>(
    data: impl Future<Output = Result<D, PageError>> + Send + 'static,
    island: fn(T) -> I,
) -> Loading {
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
            <p><Advice text=error.to_string() /></p>
            <a class="button" href=crate::link("/")>"Go to the first page"</a>
        </section>
    }
    .erased()
}
