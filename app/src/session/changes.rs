//! `/s/:id/changes`: what each of a critique's drafts changed, beside the criticism that caused it.

use leptos::prelude::*;
use leptos_meta::Title;

use super::{data::Html, page_of};
use crate::{Erase, page::PageError};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Change {
    Kept,
    Removed,
    Added,
}

struct Revision {
    round: u32,
    criticism: Vec<Html>,
    pieces: Vec<(Change, String)>,
}

/// Words and the spaces between them. In a script that has no spaces, each character is one.
fn tokens(text: &str) -> Vec<&str> {
    let stands_alone = |c: char| matches!(c, '\u{e00}'..='\u{eff}' | '\u{2e80}'..='\u{9fff}' | '\u{ff00}'..='\u{ffef}');
    let mut tokens = Vec::new();
    let mut start = 0;
    for (before, (at, c)) in text.chars().zip(text.char_indices().skip(1)) {
        if stands_alone(before) || stands_alone(c) || before.is_whitespace() != c.is_whitespace() {
            tokens.push(&text[std::mem::replace(&mut start, at)..at]);
        }
    }
    tokens.push(&text[start..]);
    tokens
}

/// By words. Past its time limit the comparison gets coarser, and stays true.
fn compare(old: &str, new: &str) -> Vec<(Change, String)> {
    use similar::{ChangeTag, TextDiff};

    let old = tokens(old);
    let new = tokens(new);
    let diff = TextDiff::configure()
        .timeout(std::time::Duration::from_millis(300))
        .diff_slices(&old, &new);
    let mut pieces = Vec::<(Change, String)>::new();
    let mut removed = String::new();
    let mut added = String::new();
    for change in diff.iter_all_changes().map(Some).chain([None]) {
        let (tag, text) =
            change.map_or((ChangeTag::Equal, ""), |change| (change.tag(), change.value()));
        match tag {
            ChangeTag::Delete => removed += text,
            ChangeTag::Insert => added += text,
            // A space between two changes would make every word a change of its own.
            ChangeTag::Equal if text == " " && !removed.is_empty() && !added.is_empty() => {
                [&mut removed, &mut added].into_iter().for_each(|side| side.push(' '))
            }
            ChangeTag::Equal => {
                let changed = [
                    (Change::Removed, std::mem::take(&mut removed)),
                    (Change::Added, std::mem::take(&mut added)),
                ];
                pieces.extend(changed.into_iter().filter(|(_, text)| !text.is_empty()));
                match pieces.last_mut() {
                    Some((Change::Kept, kept)) => *kept += text,
                    _ => pieces.extend((!text.is_empty()).then(|| (Change::Kept, text.to_owned()))),
                }
            }
        }
    }
    pieces
}

pub async fn page(name: String) -> Result<AnyView, PageError> {
    let (engine, id) = crate::request::named(&name).await?;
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
        let pieces =
            tokio::task::spawn_blocking(move || compare(&old, &new)).await.unwrap_or_default();
        revisions.push(Revision { round: pair[1].round, criticism, pieces });
    }
    let topic = protocol::text::headline(&transcript.spec.topic, 160);
    Ok(view! {
        <Title text="Changes" />
        <div class="side-by-side">
            <p><a href=page_of(&id, &name) dir="auto">{topic}</a></p>
            <h1>"What each draft changed"</h1>
            {revisions.is_empty().then(|| view! { <p class="faint">"There is no second draft to compare."</p> })}
            {revisions.into_iter().map(revision).collect_view()}
        </div>
    }
    .erased())
}

fn revision(Revision { round, criticism, pieces }: Revision) -> AnyView {
    let is_same = pieces.iter().all(|(change, _)| *change == Change::Kept);
    let piece = |(change, text)| match change {
        Change::Kept => view! { <span>{text}</span> }.erased(),
        Change::Removed => view! { <del>{text}</del> }.erased(),
        Change::Added => view! { <ins>{text}</ins> }.erased(),
    };
    view! {
        <h2 class="label round" id=format!("draft-{round}")>{format!("From draft {} to draft {round}", round - 1)}</h2>
        <div class="pair">
            <article class="turn seat-1"><header><h3>"The criticism"</h3></header> {criticism.into_iter().map(Html::show).collect_view()}</article>
            <article class="turn seat-0">
                <header><h3>{if is_same { "Nothing was changed" } else { "The changes" }}</h3></header>
                <div class="prose plain" dir="auto">{pieces.into_iter().map(piece).collect_view()}</div>
            </article>
        </div>
    }
    .erased()
}

#[cfg(test)]
mod tests {
    use super::{Change, compare};

    #[test]
    fn one_changed_character_of_japanese_is_the_whole_change() {
        let changed = compare("来月に移転します。", "来年に移転します。");
        assert_eq!(
            changed[1..3],
            [(Change::Removed, "月".to_owned()), (Change::Added, "年".to_owned())]
        );
    }

    #[test]
    fn both_drafts_can_be_read_out_of_the_changes() {
        let old = "Move in one big step.\nThen rest.";
        let new = "Move in three small steps.\nThen rest. Done.";
        let pieces = compare(old, new);
        let without = |left_out| {
            pieces
                .iter()
                .filter(|(change, _)| *change != left_out)
                .map(|(_, text)| text.as_str())
                .collect::<String>()
        };
        assert_eq!([without(Change::Added), without(Change::Removed)], [old, new]);
        assert_eq!(pieces[2], (Change::Added, "three small steps.".to_owned()));
    }
}
