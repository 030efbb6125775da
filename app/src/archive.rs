//! The `/archive` page. Its URL determines everything that it shows, so a search can be shared as a
//! link.

use leptos::prelude::*;
use leptos_meta::Title;
use protocol::{
    Mode, Status,
    archive::{DecisionOutcome, SearchResult, SessionFilter, SessionList},
    input::to_query,
    text::count,
};

use crate::{
    IntoErasedView,
    form::{Confirm, Form, FormState},
    page::PageError,
    parts::{SessionRow, as_choice, options},
    session::ManageSession,
    visitor::visitor,
};

const PARAMETERS: &[&str] = &[
    "q",
    "mode",
    "status",
    "backend",
    "person",
    "tag",
    "branch",
    "from",
    "to",
    "utc_offset",
    "starred",
    "decided",
    "outcome",
    "due",
    "trash",
    "limit",
    "cursor",
    "deleted",
    "removed",
];

struct SessionSearchPageData {
    filter: SessionFilter,
    page: SessionList,
    /// The id of the session that has just been moved to the trash, for the Undo button.
    deleted: Option<String>,
    /// The number of sessions that have just been deleted permanently.
    removed: Option<u64>,
    /// The number of decisions that users recorded on sessions and whose date for checking the
    /// outcome has come.
    due: usize,
    backends: Vec<String>,
    people: Vec<String>,
    tags: Vec<String>,
}

async fn load(query: &str) -> Result<SessionSearchPageData, PageError> {
    let engine = crate::request::engine()?;
    // Unknown parameters are ignored: they may have been added to a link in transit, or carry a
    // form's error back to its page.
    let is_known =
        |pair: &&str| pair.split_once('=').is_some_and(|(name, _)| PARAMETERS.contains(&name));
    let pairs = query.trim_start_matches('?').split('&').filter(is_known);
    let is_notice = |pair: &&str| pair.starts_with("deleted=") || pair.starts_with("removed=");
    let (notices, rest): (Vec<&str>, Vec<&str>) = pairs.partition(is_notice);
    let notices = |start| notices.iter().find_map(|pair| pair.strip_prefix(start));
    let mut filter: SessionFilter = protocol::input::query(&rest.join("&"))?;
    // "Empty the trash" removes only the listed sessions, so the trash uses the largest page size.
    filter.limit =
        filter.limit.or((filter.trash == Some(true)).then_some(SessionFilter::MAX_LIMIT));
    let utc_offset = filter.utc_offset.or(visitor().utc_offset);
    Ok(SessionSearchPageData {
        page: engine.archive().list(&SessionFilter { utc_offset, ..filter.clone() }).await?,
        deleted: notices("deleted=").map(str::to_owned),
        removed: notices("removed=").and_then(|number| number.parse().ok()),
        due: engine
            .archive()
            .list(&SessionFilter {
                due: Some(true),
                utc_offset,
                limit: Some(SessionFilter::MAX_LIMIT),
                ..SessionFilter::default()
            })
            .await?
            .sessions
            .len(),
        backends: engine.host().backend_names(),
        people: engine.team().names().await?,
        tags: engine.archive().recent_tags().await?,
        filter,
    })
}

pub(crate) async fn page(query: String) -> Result<AnyView, PageError> {
    let archive = load(&query).await?;
    let in_trash = archive.filter.trash == Some(true);
    let heading = if in_trash { "Trash" } else { "Archive" };
    let undo = archive.deleted.clone().map(|id| {
        view! {
            <Form state=manage() class="callout offer">
                <span role="status">"The session is in the trash."</span>
                <input type="hidden" name="form[id]" value=id />
                <button class="button" name="form[action]" value="undo">"Undo"</button>
            </Form>
        }
    });
    let (link_label, address) = if in_trash {
        ("Back to the archive", "/archive")
    } else {
        ("Trash", "/archive?trash=true")
    };
    Ok(view! {
        <Title text=heading />
        <header class="page-heading"><h1>{heading}</h1> {visitor().may_write.then(|| view! {
            {(!in_trash).then(|| view! { <label class="button file scripted">"Import"<input id="import" type="file" accept=".json" class="unseen" /></label> })}
            <a class="button" href=crate::link(address)>{link_label}</a>
        })}</header>
        <p id="import-outcome" role="status"></p>
        {undo}
        {(archive.due > 0 && archive.filter.due.is_none() && !in_trash).then(|| view! {
            <p class="callout offer"><span>"Did it turn out right?"</span> <a href=crate::link("/archive?due=true")>{format!("{} to look at again", count(archive.due as u64, "decision"))}</a></p>
        })}
        {archive.removed.map(|removed| view! { <p class="callout good" role="status">{format!("Removed {} for good.", count(removed, "session"))}</p> })}
        {(!in_trash).then(|| filters(&archive))}
        {results(archive)}
    }
    .erased())
}

fn manage() -> FormState {
    FormState::function::<ManageSession>(drop)
}

fn filters(
    SessionSearchPageData { filter, backends, people, tags, .. }: &SessionSearchPageData,
) -> AnyView {
    let choice = |name: &'static str,
                  label: &'static str,
                  chosen: Option<String>,
                  mut values: Vec<String>| {
        if let Some(chosen) = &chosen
            && !values.contains(chosen)
        {
            values.push(chosen.clone());
        }
        let labelled = |value: &String| match name {
            "mode" => (value.clone(), Mode::from(value.as_str()).label().to_owned()),
            _ => as_choice(value),
        };
        let choices =
            [(String::new(), "Any".to_owned())].into_iter().chain(values.iter().map(labelled));
        let choices = options(&chosen.unwrap_or_default(), choices);
        (!values.is_empty()).then(|| view! { <label class="field"><span>{label}</span><select name=name>{choices}</select></label> })
    };
    let day = |name: &'static str, label: &'static str, day: Option<jiff::civil::Date>| {
        view! { <label class="field"><span>{label}</span><input type="date" name=name value=day.map(|day| day.to_string()) /></label> }
    };
    let is_filtered = filter.is_narrowed();
    view! {
        <form class="filters" action=crate::link("/archive") role="search" aria-label="The archive">
            <div class="ask">
                <input type="search" name="q" value=filter.q.clone() aria-label="Search sessions, decisions and comments" placeholder="Words, \"a phrase\", -without" />
                <button class="button primary">"Search"</button>
            </div>
            <details open=is_filtered>
                <summary>"Filters"</summary>
                <div class="fields narrow">
                    {choice("mode", "Mode", filter.mode.as_ref().map(Mode::to_string), modes::all().map(|mode| mode.name.to_string()).collect())}
                    {choice("status", "Status", filter.status.map(|status| status.to_string()), Status::ALL.iter().map(Status::to_string).collect())}
                    {choice("backend", "Backend", filter.backend.clone(), backends.clone())}
                    {choice("person", "Person", filter.person.clone(), people.clone())}
                    <label class="field"><span>"Tag"</span><input name="tag" list="tags" value=filter.tag.clone() placeholder="Any" autocomplete="off" /></label>
                    <datalist id="tags">{options("", tags.iter().map(as_choice))}</datalist>
                    {choice("outcome", "Turned out", filter.outcome.map(|outcome| outcome.to_string()), DecisionOutcome::ALL.iter().map(DecisionOutcome::to_string).collect())}
                    {day("from", "From", filter.from)}
                    {day("to", "To", filter.to)}
                    <input type="hidden" name="utc_offset" value=filter.utc_offset />
                    <div class="actions wide">
                        <label class="check"><input type="checkbox" name="starred" value="true" checked=filter.starred == Some(true) />"Starred only"</label>
                        <label class="check"><input type="checkbox" name="decided" value="true" checked=filter.decided == Some(true) />"With a decision"</label>
                        <label class="check"><input type="checkbox" name="due" value="true" checked=filter.due == Some(true) />"Due"</label>
                        <button class="button">"Apply"</button>
                        {is_filtered.then(|| view! { <a href=crate::link(format!("/archive?{}", to_query(&SessionFilter { q: filter.q.clone(), ..SessionFilter::default() })))>"Clear the filters"</a> })}
                    </div>
                </div>
            </details>
        </form>
    }
    .erased()
}

fn results(SessionSearchPageData { filter, page, .. }: SessionSearchPageData) -> AnyView {
    let in_trash = filter.trash == Some(true);
    if page.sessions.is_empty() && page.next_cursor.is_none() {
        let (heading, hint) = if in_trash {
            ("The trash is empty", "A deleted session waits here until the trash is emptied.")
        } else if filter == SessionFilter::default() {
            ("Nothing here yet", "Every session is kept here, and can be searched.")
        } else if filter.cursor.is_some() {
            ("No older session matches", "The search is complete.")
        } else {
            ("No session matches", "Try fewer words, or clear a filter.")
        };
        return view! { <section class="empty small"><h2>{heading}</h2><p>{hint}</p></section> }
            .erased();
    }

    let row = move |SearchResult { session, matches }| {
        let id = session.id.to_string();
        let restore = move || {
            in_trash.then(|| view! {
            <Form state=manage()>
                <input type="hidden" name="form[id]" value=id />
                <button class="button" name="form[action]" value="restore">"Restore"</button>
            </Form>
        })
        };
        view! { <SessionRow session matches>{restore()}</SessionRow> }
    };
    let listed: Vec<String> =
        page.sessions.iter().map(|found| found.session.id.to_string()).collect();
    let titles: Vec<String> = page.sessions.iter().map(|found| found.session.heading()).collect();
    let session_count = count(listed.len() as u64, "session");
    let next_address = page.next_cursor.map(|cursor| {
        crate::link(format!(
            "/archive?{}",
            to_query(&SessionFilter { cursor: Some(cursor), ..filter })
        ))
    });
    let unfinished = page.searched_back_to.map(|time| {
        let found = if listed.is_empty() { "Nothing matches so far. " } else { "" };
        format!("{found}This search has looked back only to {}.", time.strftime("%-d %B %Y"))
    });
    let next_label = if unfinished.is_some() { "Search further back" } else { "Next page" };
    view! {
        <ul class="sessions">{page.sessions.into_iter().map(row).collect_view()}</ul>
        {unfinished.map(|text| view! { <p role="status">{text}</p> })}
        {next_address.map(|address| view! { <p><a class="button" href=address>{next_label}</a></p> })}
        {in_trash.then(|| view! {
            <Form state=manage() class="danger">
                <Confirm summary="Empty the trash" button=format!("Remove {session_count} for good") name="form[action]" value="empty_trash" listed=("form[text]", listed.join(","))>
                    {titles.into_iter().map(|title| view! { <li dir="auto">{title}</li> }).collect_view()}
                </Confirm>
            </Form>
        })}
    }
    .erased()
}
