//! Sanitised HTML, which is the only markup from models that a page inserts.

use leptos::prelude::*;
use serde::{Deserialize, Serialize};

/// A placeholder URL to which footnote references such as `[1]` link, followed by their number.
/// Sanitised HTML cannot have relative links, so the page substitutes the real URL afterwards.
pub(super) const FOOTNOTE_ADDRESS: &str = "https://footnote.invalid/";

/// HTML that was rendered from a model's Markdown and sanitised on the server. Model output reaches
/// a page as markup only through this type.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SanitisedHtml(pub(super) String);

impl SanitisedHtml {
    pub fn show(self) -> impl IntoView {
        // Chinese, Japanese and Korean draw the same characters differently, so the browser needs a
        // `lang` attribute.
        let has =
            |letters: std::ops::RangeInclusive<char>| self.0.chars().any(|c| letters.contains(&c));
        let language = [('ぁ'..='ヿ', "ja"), ('가'..='힣', "ko"), ('一'..='鿿', "zh")]
            .into_iter()
            .find_map(|(letters, code)| has(letters).then_some(code));
        let is_mostly_latin = self.0.len() < self.0.chars().count() * 5 / 4;
        view! { <div class="prose" dir="auto" lang=language.filter(|_| !is_mostly_latin) inner_html=self.0></div> }
    }

    /// Points each footnote mark at `address` followed by the footnote's number. Replacing text is
    /// safe because, in sanitised HTML, `<a href="` can only start a real link.
    pub fn with_footnote_links(self, address: &str) -> Self {
        let opening = format!("<a href=\"{FOOTNOTE_ADDRESS}");
        let mut parts = self.0.split(&opening);
        let mut html = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let link = part.split_once('"').and_then(|(number, rest)| {
                let number: usize = number.parse().ok()?;
                // A link with a title is left alone: only a model's own link has one, and a title
                // may contain `>`.
                let (_, after) = rest.split_once('>').filter(|(tag, _)| !tag.contains("title="))?;
                Some(format!("<a class=\"footnote\" href=\"{address}{number}\" aria-label=\"Quotation {number}\">{after}"))
            });
            html += &link.unwrap_or_else(|| format!("{opening}{part}"));
        }
        Self(html).with_highlighted_warnings()
    }

    /// Wraps each warning that modelrunner inserted into an answer, such as "quotation not found",
    /// in `<mark>`.
    pub fn with_highlighted_warnings(mut self) -> Self {
        for warning in
            ["quotation not found", "quotation not checked", protocol::Citation::UNKNOWN_FILE]
        {
            let warning = format!("{}{warning}]", protocol::prose::WARNING_START);
            self.0 = self.0.replace(&warning, &format!("<mark>{warning}</mark>"));
        }
        self
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns the length in bytes of the prefix that this HTML shares with `other`, and the
    /// remainder. The remainder may start inside a tag, so it must not be shown by itself.
    #[cfg(feature = "ssr")]
    pub fn split_common_prefix(&self, other: &Self) -> (usize, Self) {
        let same = self.0.chars().zip(other.0.chars()).take_while(|(own, other)| own == other);
        let kept = same.map(|(c, _)| c.len_utf8()).sum();
        (kept, Self(self.0[kept..].to_owned()))
    }

    /// Returns the first `kept` bytes followed by `rest`, which reverses `split_common_prefix`.
    pub fn spliced(&self, kept: usize, rest: &Self) -> Self {
        self.0.get(..kept).map_or_else(Self::default, |start| Self(format!("{start}{}", rest.0)))
    }

    /// Returns the web URLs that this HTML links to. In sanitised HTML, `<a href="` can only start
    /// a real link.
    pub fn links(&self) -> impl Iterator<Item = String> {
        let addresses =
            self.0.split("<a href=\"").skip(1).filter_map(|rest| rest.split('"').next());
        addresses
            .filter(|address| address.starts_with("http"))
            .map(|address| address.replace("&amp;", "&"))
    }
}
