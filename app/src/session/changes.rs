//! The `/s/:id/changes` page, which shows how each of a critique's drafts differs from the previous
//! one, beside the criticism that it responded to.

use leptos::prelude::*;
use leptos_meta::Title;

use super::html::SanitisedHtml;
use crate::{IntoErasedView, page::PageError, request::session_path};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum KeptRemovedOrAdded {
    Kept,
    Removed,
    Added,
}

/// One draft's differences from the previous draft, and the criticism that came between them.
struct DiffFromPreviousDraft {
    round: u32,
    criticism: Vec<SanitisedHtml>,
    segments: Vec<(KeptRemovedOrAdded, String)>,
}

/// Splits text into words and runs of whitespace. In a script without spaces, such as Japanese or
/// Thai, each character is a token.
fn tokens(text: &str) -> Vec<&str> {
    let stands_alone = |c: char| matches!(c, '\u{e00}'..='\u{eff}' | '\u{2e80}'..='\u{9fff}' | '\u{ff00}'..='\u{ffef}');
    let mut tokens = Vec::new();
    let mut start = 0;
    for (before, (index, c)) in text.chars().zip(text.char_indices().skip(1)) {
        if stands_alone(before) || stands_alone(c) || before.is_whitespace() != c.is_whitespace() {
            tokens.push(&text[start..index]);
            start = index;
        }
    }
    tokens.push(&text[start..]);
    tokens
}

/// Compares two texts word by word. If the time limit is reached, the diff becomes coarser but is
/// still correct.
fn compare(old: &str, new: &str) -> Vec<(KeptRemovedOrAdded, String)> {
    use similar::{ChangeTag, TextDiff};

    let old = tokens(old);
    let new = tokens(new);
    let diff = TextDiff::configure()
        .timeout(std::time::Duration::from_millis(300))
        .diff_slices(&old, &new);

    let mut segments = Vec::<(KeptRemovedOrAdded, String)>::new();
    let mut removed = String::new();
    let mut added = String::new();
    for change in diff.iter_all_changes().map(Some).chain([None]) {
        let (tag, text) =
            change.map_or((ChangeTag::Equal, ""), |change| (change.tag(), change.value()));
        match tag {
            ChangeTag::Delete => removed += text,
            ChangeTag::Insert => added += text,
            // A space between two changed words joins the edit, or every word would be a separate
            // edit.
            ChangeTag::Equal if text == " " && !removed.is_empty() && !added.is_empty() => {
                removed.push(' ');
                added.push(' ');
            }
            ChangeTag::Equal => {
                let changed = [
                    (KeptRemovedOrAdded::Removed, std::mem::take(&mut removed)),
                    (KeptRemovedOrAdded::Added, std::mem::take(&mut added)),
                ];
                segments.extend(changed.into_iter().filter(|(_, text)| !text.is_empty()));
                match segments.last_mut() {
                    Some((KeptRemovedOrAdded::Kept, kept)) => *kept += text,
                    _ if text.is_empty() => {}
                    _ => segments.push((KeptRemovedOrAdded::Kept, text.to_owned())),
                }
            }
        }
    }
    segments
}

pub async fn page(name: String) -> Result<AnyView, PageError> {
    let (engine, id) = crate::request::resolve_session(&name).await?;
    let transcript = engine.transcript(&id).await?;
    let drafts: Vec<&protocol::Turn> = transcript
        .turns()
        .filter(|turn| super::seats::writes_drafts(&transcript, &turn.seat))
        .collect();
    let mut revisions = Vec::new();
    for pair in drafts.windows(2) {
        let between = transcript
            .turns()
            .filter(|turn| (pair[0].number + 1..pair[1].number).contains(&turn.number));
        let criticism =
            super::rendering::to_html(between.map(|turn| turn.text.clone()).collect()).await;
        let old = pair[0].text.clone();
        let new = pair[1].text.clone();
        let segments =
            tokio::task::spawn_blocking(move || compare(&old, &new)).await.unwrap_or_default();
        revisions.push(DiffFromPreviousDraft { round: pair[1].round, criticism, segments });
    }
    let topic = protocol::text::headline(&transcript.spec.topic, 160);
    Ok(view! {
        <Title text="Changes" />
        <div class="side-by-side">
            <p><a href=session_path(&id, &name) dir="auto">{topic}</a></p>
            <h1>"What each draft changed"</h1>
            {revisions.is_empty().then(|| view! { <p class="faint">"There is no second draft to compare."</p> })}
            {revisions.into_iter().map(revision).collect_view()}
        </div>
    }
    .erased())
}

fn revision(
    DiffFromPreviousDraft { round, criticism, segments }: DiffFromPreviousDraft,
) -> AnyView {
    let is_same = segments.iter().all(|(change, _)| *change == KeptRemovedOrAdded::Kept);
    let segment = |(change, text)| match change {
        KeptRemovedOrAdded::Kept => view! { <span>{text}</span> }.erased(),
        KeptRemovedOrAdded::Removed => view! { <del>{text}</del> }.erased(),
        KeptRemovedOrAdded::Added => view! { <ins>{text}</ins> }.erased(),
    };
    view! {
        <h2 class="label round" id=format!("draft-{round}")>{format!("From draft {} to draft {round}", round - 1)}</h2>
        <div class="pair">
            <article class="turn seat-1"><header><h3>"The criticism"</h3></header> {criticism.into_iter().map(SanitisedHtml::show).collect_view()}</article>
            <article class="turn seat-0">
                <header><h3>{if is_same { "Nothing was changed" } else { "The changes" }}</h3></header>
                <div class="prose plain" dir="auto">{segments.into_iter().map(segment).collect_view()}</div>
            </article>
        </div>
    }
    .erased()
}

#[cfg(test)]
mod tests {
    use super::{KeptRemovedOrAdded, compare};

    #[test]
    fn one_changed_character_of_japanese_is_the_whole_change() {
        let changed = compare("来月に移転します。", "来年に移転します。");
        assert_eq!(
            changed[1..3],
            [
                (KeptRemovedOrAdded::Removed, "月".to_owned()),
                (KeptRemovedOrAdded::Added, "年".to_owned())
            ]
        );
    }

    #[test]
    fn both_drafts_can_be_read_out_of_the_changes() {
        let old = "Move in one big step.\nThen rest.";
        let new = "Move in three small steps.\nThen rest. Done.";
        let segments = compare(old, new);
        let without = |left_out| {
            segments
                .iter()
                .filter(|(change, _)| *change != left_out)
                .map(|(_, text)| text.as_str())
                .collect::<String>()
        };
        assert_eq!(
            [without(KeptRemovedOrAdded::Added), without(KeptRemovedOrAdded::Removed)],
            [old, new]
        );
        assert_eq!(segments[2], (KeptRemovedOrAdded::Added, "three small steps.".to_owned()));
    }
}
