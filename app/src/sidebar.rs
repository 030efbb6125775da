//! The navigation sidebar, which becomes a bar above the page on a narrow screen.

use leptos::prelude::*;

use crate::visitor::visitor;

const NAVIGATION_LINKS: [(&str, &str); 5] = [
    ("archive", "Archive"),
    ("activity", "Activity"),
    ("runners", "Runners"),
    ("studies", "Studies"),
    ("settings", "Settings"),
];

/// Renders the sidebar. `recent` is the HTML list of sessions from [`crate::recent::load`].
#[component]
pub fn Sidebar(path: String, recent: String) -> impl IntoView {
    let visitor = visitor();
    let link = |(section, name): (&str, &'static str)| {
        let current = path.trim_start_matches('/').starts_with(section).then_some("page");
        view! { <a class=format!("icon-{section}") href=crate::link(format!("/{section}")) aria-current=current>{name}</a> }
    };
    let new_session_current = ["/", "/new"].contains(&path.as_str()).then_some("page");
    view! {
        <a class="skip" href="#main">"Skip to the content"</a>
        <header class="masthead" class:sidebar=visitor.has_app_access data-account=visitor.name.clone() data-hydrated="false">
            <a class="brand" href=crate::link("/")>"modelrunner"</a>
            {visitor.has_app_access.then(|| view! {
                {visitor.may_write.then(|| view! { <a href=crate::link("/") class="button icon-plus" aria-current=new_session_current>"New"<span class="roomy">" session"</span></a> })}
                <button type="button" class="button icon-menu" popovertarget="places">"Sessions"</button>
                <div id="places" popover="auto">
                    <form role="search" aria-label="All sessions" action=crate::link("/archive")>
                        <input type="search" name="q" placeholder="Search" aria-label="Search the archive" aria-keyshortcuts=visitor.has_search_shortcut.then_some("/") />
                    </form>
                    <nav aria-label="Main">{NAVIGATION_LINKS.map(link).collect_view()}</nav>
                    <nav id="recent" aria-label="Recent sessions" inner_html=recent></nav>
                </div>
            })}
        </header>
    }
}
