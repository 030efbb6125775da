//! What stands above every page.

use leptos::prelude::*;

use crate::visitor::visitor;

const PLACES: [(&str, &str); 5] = [
    ("/", "Sessions"),
    ("/archive", "Archive"),
    ("/activity", "Activity"),
    ("/runners", "Runners"),
    ("/settings", "Settings"),
];

#[component]
pub fn Masthead(path: String) -> impl IntoView {
    let visitor = visitor();
    let current = |place: &str| (place == path).then_some("page");
    let link = |(place, name)| view! { <a href=place aria-current=current(place)>{name}</a> };
    view! {
        <a class="skip" href="#main">"Skip to the content"</a>
        <header class="masthead" data-hydrated="false">
            <a class="brand" href="/">"modelrunner"</a>
            {visitor.is_inside.then(|| view! {
                <nav aria-label="Main">{PLACES.map(link).collect_view()}</nav>
                <form role="search" aria-label="All sessions" action="/archive">
                    <input type="search" name="q" placeholder="Search" aria-label="Search the archive" aria-keyshortcuts=visitor.slash_searches.then_some("/") />
                </form>
                {visitor.may_write.then(|| view! { <a href="/new" class="button" aria-current=current("/new")>"New session"</a> })}
            })}
        </header>
    }
}
