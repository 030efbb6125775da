//! The `/settings/audit` page, which shows the log of who did what.

use leptos::prelude::*;
use leptos_meta::Title;
use protocol::{
    accounts::{AUDIT_PAGE_SIZE, AuditEntry, AuditFilter},
    input::{query, to_query},
};

use crate::{IntoErasedView, page::PageError, parts::LocalTime};

pub(crate) async fn page(address: String) -> Result<AnyView, PageError> {
    let filter: AuditFilter = query(&address)?;
    let entries = crate::request::engine()?.team().audit_log(&filter).await?;
    let from = |before| to_query(&AuditFilter { before, ..filter.clone() });
    let older = entries
        .last()
        .filter(|_| entries.len() >= AUDIT_PAGE_SIZE as usize)
        .map(|last| crate::link(format!("/settings/audit?{}", from(Some(last.id)))));
    let field = |name: &'static str,
                 label: &'static str,
                 kind: &'static str,
                 value: Option<String>| {
        view! { <label class="field"><span>{label}</span><input type=kind name=name value=value /></label> }
    };
    let row = |AuditEntry { at, actor, action, subject, .. }| {
        view! { <li><span class="faint"><LocalTime at /></span> <span><strong>{actor}</strong> {format!(" {action}: {subject}")}</span></li> }
    };
    Ok(view! {
        <Title text="Audit log" />
        <header class="page-heading"><h1>"Audit log"</h1> <a class="button" href=crate::link(format!("/api/v1/audit/export?{}", from(None)))>"Export as CSV"</a></header>
        <form class="fields narrow" action=crate::link("/settings/audit")>
            {field("actor", "Who", "text", filter.actor.clone())}
            {field("about", "What", "text", filter.about.clone())}
            {field("from", "From, in UTC", "date", filter.from.map(|day| day.to_string()))}
            {field("to", "To, in UTC", "date", filter.to.map(|day| day.to_string()))}
            <p class="wide"><button class="button">"Apply"</button></p>
        </form>
        {entries.is_empty().then(|| view! { <p class="faint">"No entry matches."</p> })}
        <ul class="audit">{entries.into_iter().map(row).collect_view()}</ul>
        {older.map(|address| view! { <a href=address>"Older entries"</a> })}
    }
    .erased())
}
