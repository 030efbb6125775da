//! Finds the headings in a judge's reply that open one of the verdict's sections, in any language.
//! All other headings are the judge's own, and stay in the answer.
//!
//! The judge is asked to translate each heading and keep the English after it, as in `## Einigkeit
//! [Agreed]`. In case the judge omits the English, `headings.txt` lists the usual translations.

use std::{collections::HashMap, sync::LazyLock};

use protocol::{Verdict, prose::CodeBlockTracker};
use unicode_normalization::UnicodeNormalization;

pub(super) const SECTION_COUNT: usize = Verdict::SECTIONS.len();
/// The heading of the verdict's last section in judges' replies in logs up to schema version 11.
const LEGACY_SECTION_NAME: &str = "What the seats wanted to know";
const MAX_HEADING_BYTES: usize = 200;
/// The depth given to a heading that has no `#`, which is deeper than every Markdown level.
const UNMARKED_DEPTH: usize = 7;
/// The separators that may come between the two languages of a heading.
const SEPARATORS: [&str; 11] = ["[", "(", "（", "【", "［", "/", "／", "|", " - ", "–", "—"];

/// Maps each known heading to its verdict section's index and whether the heading is English. Words
/// such as "none", which say that a section is empty, have the index [`SECTION_COUNT`].
static KNOWN_HEADINGS: LazyLock<HashMap<&str, (usize, bool)>> = LazyLock::new(|| {
    let mut names = HashMap::new();
    for (section, paragraph) in include_str!("headings.txt").split("\n\n").skip(1).enumerate() {
        for (index, line) in paragraph.lines().enumerate() {
            names.extend(line.split(", ").map(|name| (name, (section, index == 0))));
        }
    }
    names
});

#[derive(Debug, Clone, Copy)]
pub(super) struct VerdictHeading<'a> {
    /// The index of the section that the heading opens, or `None` for a heading of the judge's own.
    pub section: Option<usize>,
    /// The title to display, or `None` if the section's English name is to be used.
    pub title: Option<&'a str>,
    /// The text after the title, as in `**Agreed:** both want it`.
    pub rest: Option<&'a str>,
    pub depth: usize,
    /// Whether the heading has the section's exact English name, and not merely a synonym.
    is_exact: bool,
}

/// Returns one item for each of `lines`: the heading on that line, or `None`.
pub(super) fn find<'a>(lines: &[&'a str]) -> Vec<Option<VerdictHeading<'a>>> {
    let in_code = in_closed_code_blocks(lines);
    let read = |needs_marks: bool| -> Vec<Option<VerdictHeading<'a>>> {
        let read_line = |(line, in_code): (&&'a str, &bool)| {
            parse_heading(line, needs_marks).filter(|_| !in_code)
        };
        lines.iter().zip(&in_code).map(read_line).collect()
    };
    let count = |found: &[Option<VerdictHeading>]| {
        let has = |index: &usize| found.iter().flatten().any(|one| one.section == Some(*index));
        (0..SECTION_COUNT).filter(has).count()
    };
    // A line without heading markup, such as `Agreed: both want it`, is a heading only if fewer
    // than two sections have such markup, and counting these lines gives at least two sections.
    let mut found = read(true);
    if count(&found) < 2 {
        let with_unmarked = read(false);
        if count(&with_unmarked) >= 2 {
            found = with_unmarked;
        }
    }
    keep_first_answer(lines, &mut found);
    keep_closing_sections(lines, &in_code, &mut found);
    found
}

/// Returns, for each line, whether it is in a code block. A fence that is never closed does not
/// count.
fn in_closed_code_blocks(lines: &[&str]) -> Vec<bool> {
    let mut code = CodeBlockTracker::default();
    let mut in_code = Vec::new();
    let mut closed_lines = 0;
    for line in lines {
        in_code.push(code.contains(line));
        if !code.is_open() {
            closed_lines = in_code.len();
        }
    }
    in_code[closed_lines..].fill(false);
    in_code
}

/// Lets only one heading open the answer section. Any other "Answer" heading, as in a list of
/// questions and answers, stays in the answer's text.
fn keep_first_answer(lines: &[&str], found: &mut [Option<VerdictHeading>]) {
    let first_words = lines.iter().position(|line| !line.trim().is_empty());
    let has_sections = found.iter().flatten().any(|it| it.is_exact && it.section != Some(0));
    let mut is_open = false;
    for (index, heading) in found.iter_mut().enumerate() {
        let Some(heading) = heading.as_mut().filter(|it| it.section == Some(0)) else { continue };
        // A bold line such as `**Verdict: do not sign.**` is a sentence, not a heading.
        let is_sentence = heading.depth == UNMARKED_DEPTH
            && heading.rest.is_some()
            && !lines[index].starts_with('【');
        let opens =
            (Some(index) == first_words || heading.is_exact) && (has_sections || !is_sentence);
        if is_open || !opens {
            heading.section = None;
        }
        is_open |= opens;
    }
}

/// Keeps as verdict sections only the headings that introduce lists at the end of the reply. The
/// others become ordinary headings inside the answer, so that a plan keeps its own "Next steps".
fn keep_closing_sections(lines: &[&str], in_code: &[bool], found: &mut [Option<VerdictHeading>]) {
    let is_own =
        |heading: &&VerdictHeading| heading.section.is_none() && heading.depth < UNMARKED_DEPTH;
    let first_own = found.iter().position(|heading| heading.iter().any(|it| is_own(&it)));
    // A synonym of a section's name, such as "Agreement", opens that section only if the reply has
    // at least two headings for the "Agreed", "Still disputed" or "Changed minds" sections.
    let reporting = found.iter().flatten().filter(|it| matches!(it.section, Some(1..=3)));
    let is_report = reporting.count() >= 2;

    // The lines are scanned from the end, and these variables describe what follows the current
    // heading.
    let mut shallowest_own = usize::MAX;
    let mut has_code_or_table = false;
    let mut is_closing = true;
    for index in (0..found.len()).rev() {
        has_code_or_table |= in_code[index] || lines[index].starts_with('|');
        let Some(heading) = found[index] else { continue };
        match heading.section {
            None => shallowest_own = shallowest_own.min(heading.depth),
            Some(0) => {}
            Some(_) => {
                let follows_own = first_own.is_some_and(|first| first < index);
                let is_named = if follows_own {
                    heading.is_exact && heading.depth <= 2
                } else {
                    heading.is_exact || is_report
                };
                is_closing &=
                    is_named && !has_code_or_table && shallowest_own > heading.depth.max(2);
                if !is_closing {
                    found[index] = Some(VerdictHeading { section: None, ..heading });
                }
                shallowest_own = usize::MAX;
            }
        }
    }
}

/// Whether `line`, read without the lines around it, is a heading that starts the verdict's answer
/// section.
pub(super) fn opens_answer(line: &str) -> bool {
    parse_heading(line, false).is_some_and(|heading| heading.section == Some(0))
}

pub(super) fn means_none(point: &str) -> bool {
    let words = point.trim_matches(|c: char| c.is_whitespace() || ".。*_()（）-–—".contains(c));
    words.is_empty() || look_up_heading(words).is_some_and(|(section, _)| section == SECTION_COUNT)
}

fn parse_heading(line: &str, needs_marks: bool) -> Option<VerdictHeading<'_>> {
    let line = line.trim_start_matches([' ', '\u{3000}']);
    let hashes = line.chars().take_while(|c| ['#', '＃'].contains(c)).count();
    let depth = if hashes > 0 { hashes } else { UNMARKED_DEPTH };
    let lead = line.split(char::is_alphabetic).next().unwrap_or_default();
    let is_bullet =
        ["-", "•", "・", "* ", "+ ", ">", "|"].iter().any(|mark| line.starts_with(mark));
    let is_bold = ["**", "__", "【"].iter().any(|mark| lead.contains(mark));
    let (title, rest) = line.split_once([':', '：']).unwrap_or((line, ""));
    let (title, rest) = match title.split_once('】').filter(|_| line.starts_with('【')) {
        Some((title, _)) => (title, &line[title.len() + '】'.len_utf8()..]),
        None => (title, rest),
    };
    let rest = rest.trim_start_matches(['*', '_', ':', '：']).trim();
    let rest = Some(rest).filter(|rest| !rest.is_empty());

    let is_all_bold =
        line.starts_with("**") && line.trim_end().trim_end_matches([':', '：']).ends_with("**");
    let is_label = is_all_bold && line.matches("**").count() == 2 && !line.contains(['.', '。']);
    // A `#` without a space after it, as in `#1`, starts a sentence and not a heading.
    let is_hashed =
        hashes > 1 || (hashes == 1 && line.chars().nth(1).is_some_and(char::is_whitespace));
    let own = (is_hashed || is_label).then(|| VerdictHeading {
        section: None,
        title: Some(trim_decoration(line)).filter(|title| title.len() <= MAX_HEADING_BYTES),
        rest: None,
        depth,
        is_exact: false,
    });
    let is_marked = hashes > 0 || is_bold;
    // A numbered line such as `1. **Answer:** it depends` is a list item, not a heading.
    let is_point = hashes == 0 && rest.is_some() && lead.contains(char::is_numeric);
    if title.len() > MAX_HEADING_BYTES
        || is_bullet
        || (needs_marks && rest.is_some() && (!is_marked || is_point))
    {
        return own;
    }

    let (first, second) = if is_marked {
        split_languages(trim_decoration(title))
    } else {
        (trim_decoration(title), "")
    };
    let section_of = |words| look_up_heading(words).filter(|(section, _)| *section < SECTION_COUNT);
    let (section, title) = match (section_of(first), section_of(second)) {
        (Some((one, true)), Some((other, true))) if one != other => return own,
        (Some((one, true)), Some((other, false))) if one == other => (one, Some(second)),
        (Some((section, true)), _) => (section, None),
        (_, Some((section, _))) | (Some((section, _)), None) => (section, Some(first)),
        (None, None) => return own,
    };
    // The text after the colon is dropped if it is only the English name, as in `## Einigkeit:
    // Agreed`.
    let rest = rest
        .filter(|rest| hashes == 0 || section_of(trim_decoration(rest)) != Some((section, true)));
    let exact_names = [Verdict::SECTIONS[section].1, LEGACY_SECTION_NAME];
    let is_exact = [first, second]
        .iter()
        .any(|it| exact_names.iter().any(|name| name.eq_ignore_ascii_case(it)));
    Some(VerdictHeading { section: Some(section), title, rest, depth, is_exact })
}

/// Splits a bilingual title, such as `Einigkeit [Agreed]`, `Agreed / Einigkeit` or `共识 Agreed`,
/// into its two halves.
fn split_languages(title: &str) -> (&str, &str) {
    let separator = SEPARATORS.iter().filter_map(|separator| title.rfind(separator)).max();
    let is_latin = |c: char| c < '\u{250}';
    let starts_latin = title.starts_with(is_latin);
    let script = || title.find(|c: char| c.is_alphabetic() && is_latin(c) != starts_latin);
    let (first, second) = title.split_at(separator.or_else(script).unwrap_or(title.len()));
    (trim_decoration(first), trim_decoration(second))
}

fn look_up_heading(words: &str) -> Option<(usize, bool)> {
    if words.len() > MAX_HEADING_BYTES {
        return None;
    }
    let words = words.nfkc().collect::<String>().to_lowercase().replace('’', "'");
    KNOWN_HEADINGS.get(&*words).copied()
}

/// Returns `text` without the markup, numbering and emoji around it.
fn trim_decoration(text: &str) -> &str {
    let is_letter =
        |c: char| c.is_alphabetic() || super::words::is_word_character(c) && !c.is_ascii();
    let is_emoji = |c: char| "\u{fe0f}\u{20e3}ℹ".contains(c);
    let is_edge = |c: char| !is_letter(c) || c.is_numeric() || is_emoji(c);
    let text = text.trim_start_matches(is_edge);
    // The numbering may also use letters or Chinese numerals, as in `IV.` and `二、`.
    let unnumbered = text.trim_start_matches(|c| "IVABCDE一二三四五".contains(c));
    let is_numbered =
        unnumbered.starts_with(['、', '）', ')', '．']) || unnumbered.starts_with(". ");
    let text = if is_numbered { unnumbered.trim_start_matches(is_edge) } else { text };
    text.trim_end_matches(|c: char| is_edge(c) && !c.is_numeric())
}
