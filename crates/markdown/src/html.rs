//! Renders Markdown as sanitised HTML that cannot run scripts or load resources.

use std::{borrow::Cow, fmt, sync::LazyLock};

use comrak::{
    Arena,
    nodes::NodeValue,
    options::Plugins,
    plugins::syntect::{SyntectAdapter, SyntectAdapterBuilder},
};

use crate::{
    mathml,
    parse::{options, parse},
};

// Beyond these limits a reply gets less formatting, so that the cost of rendering a text stays
// roughly proportional to its length.
/// The maximum amount of code that is syntax-highlighted on one page.
const MAX_HIGHLIGHTED_BYTES: usize = 100_000;
const MAX_HIGHLIGHTED_LINE_BYTES: usize = 1_000;
/// The maximum amount of TeX that is typeset on one page.
const MAX_TYPESET_BYTES: usize = 100_000;
/// How many times longer than its source text the HTML may be.
const MAX_GROWTH_FACTOR: usize = 40;
/// The maximum size of the HTML for one text.
const MAX_HTML_BYTES: usize = 2_000_000;

const CODE_BLOCK_TAG: &str = "<pre tabindex=\"0\">";
const COPY_BUTTON: &str =
    "<button type=\"button\" class=\"copy-code scripted\" aria-label=\"Copy the code\"></button>";

static HIGHLIGHTER: LazyLock<SyntectAdapter> =
    LazyLock::new(|| SyntectAdapterBuilder::new().css_with_class_prefix("hl-").build());

static SANITISER: LazyLock<ammonia::Builder<'static>> = LazyLock::new(|| {
    let mut sanitiser = ammonia::Builder::default();
    sanitiser
        .rm_tags(["img", "area", "map"])
        .url_schemes(["http", "https", "mailto"].into())
        .url_relative(ammonia::UrlRelative::Deny)
        .link_rel(Some("noopener noreferrer nofollow"))
        .set_tag_attribute_value("a", "target", "_blank")
        // A scrollable code block has to be reachable by keyboard.
        .set_tag_attribute_value("pre", "tabindex", "0")
        .add_tag_attributes("span", ["class"])
        .add_tags(mathml::TAGS)
        .attribute_filter(|tag, attribute, value| {
            let prefix = if tag == "span" { "hl-" } else { mathml::CLASS_PREFIX };
            let is_allowed = |class: &str| class.starts_with(prefix);
            (attribute != "class" || value.split(' ').all(is_allowed))
                .then_some(Cow::Borrowed(value))
        });
    for tag in mathml::TAGS {
        sanitiser.add_tag_attributes(tag, mathml::ATTRIBUTES);
    }
    sanitiser
});

/// The number of bytes that may still be highlighted and typeset on the current page.
struct RenderBudget {
    code_bytes: usize,
    tex_bytes: usize,
}

/// Returns the HTML for each of the texts on one page. This is CPU-heavy, so call it only where
/// blocking is allowed.
pub fn render(texts: &[String]) -> Vec<String> {
    let mut budget =
        RenderBudget { code_bytes: MAX_HIGHLIGHTED_BYTES, tex_bytes: MAX_TYPESET_BYTES };
    texts
        .iter()
        .map(|text| render_formatted(text, &mut budget).unwrap_or_else(|| render_plain(text)))
        .collect()
}

fn render_plain(text: &str) -> String {
    let mut html = String::from("<div class=\"plain\">");
    let _ = comrak::html::escape(&mut html, text);
    html + "</div>"
}

/// Returns `text` as formatted HTML, or `None` if it is too large or too deeply nested to format.
fn render_formatted(text: &str, budget: &mut RenderBudget) -> Option<String> {
    let arena = Arena::new();
    let root = parse(&arena, text)?;
    let mut code_bytes = 0;
    let mut longest_line = 0;
    let mut formulas = Vec::new();
    for node in root.descendants() {
        let value = &mut node.data.borrow_mut().value;
        match value {
            // Images become links, because loading one would send any data in its URL to its host.
            NodeValue::Image(target) => *value = NodeValue::Link(target.clone()),
            // Headings are demoted, because the page has its own headings above them.
            NodeValue::Heading(heading) => heading.level = (heading.level + 3).min(6),
            NodeValue::CodeBlock(code) if code.fenced => {
                code_bytes += code.literal.len() + code.info.len();
                longest_line = code.literal.lines().map(str::len).fold(longest_line, usize::max);
            }
            NodeValue::Math(math) => formulas.push((node, math.clone())),
            _ => {}
        }
    }
    let typeset = mathml::typeset(formulas.iter().map(|(_, math)| math), &mut budget.tex_bytes);

    let write = |highlights: bool, typesets: bool| {
        for (index, (node, math)) in formulas.iter().enumerate() {
            let mathml = typeset.get(index).filter(|_| typesets).cloned().flatten();
            node.data_mut().value =
                mathml.map_or_else(|| mathml::source_as_code(math), NodeValue::Raw);
        }
        let mut plugins = Plugins::default();
        plugins.render.codefence_syntax_highlighter = highlights.then(|| &*HIGHLIGHTER as _);
        let max_bytes = (2_000 + text.len() * MAX_GROWTH_FACTOR).min(MAX_HTML_BYTES);
        let mut html = BoundedString { text: String::new(), max_bytes };
        comrak::format_html_with_plugins(root, &options(), &mut html, &plugins).ok()?;
        // `CODE_BLOCK_TAG` contains quotation marks, which are escaped in text and attributes, so
        // the copy button is added only before a real tag.
        Some(
            SANITISER
                .clean(&html.text)
                .to_string()
                .replace(CODE_BLOCK_TAG, &format!("{COPY_BUTTON}{CODE_BLOCK_TAG}")),
        )
    };
    if (1..=budget.code_bytes).contains(&code_bytes) && longest_line <= MAX_HIGHLIGHTED_LINE_BYTES {
        budget.code_bytes -= code_bytes;
        if let Some(html) = write(true, true) {
            return Some(html);
        }
    }
    write(false, true).or_else(|| write(false, false))
}

/// A string buffer whose writes fail once it would exceed `max_bytes`.
struct BoundedString {
    text: String,
    max_bytes: usize,
}

impl fmt::Write for BoundedString {
    fn write_str(&mut self, more: &str) -> fmt::Result {
        if self.text.len() + more.len() > self.max_bytes {
            return Err(fmt::Error);
        }
        self.text.write_str(more)
    }
}

#[cfg(test)]
mod tests {
    fn render(text: &str) -> String {
        super::render(&[text.to_owned()]).remove(0)
    }

    #[test]
    fn markup_from_a_model_stays_text() {
        let html = render(
            "<script>alert(1)</script>\n\nVec<T> <img src=x onerror=alert(1)> [a](javascript:alert(1)) [b](/new)",
        );
        assert!(html.contains("&lt;script&gt;alert(1)") && html.contains("Vec&lt;T&gt;"), "{html}");
        assert!(
            !html.contains("<script") && !html.contains("<img") && !html.contains("href"),
            "{html}"
        );
    }

    #[test]
    fn an_image_becomes_a_link() {
        let html = render("![chart](https://example.com/c.png?secret=1)");
        assert!(
            html.contains("href=\"https://example.com/c.png?secret=1\"")
                && html.contains(">chart</a>"),
            "{html}"
        );
        assert!(!html.contains("<img"), "{html}");
    }

    #[test]
    fn code_is_highlighted_by_class() {
        let html = render("```python\nreturn \"<b>\"\n```");
        assert!(
            html.contains("class=\"hl-keyword")
                && html.contains("&lt;b&gt;")
                && !html.contains("style="),
            "{html}"
        );
    }

    #[test]
    fn extreme_input_is_shown_plain() {
        for text in [">".repeat(100_000) + " <b>", "<b> ".repeat(100_000)] {
            let html = render(&text);
            assert!(html.starts_with("<div class=\"plain\">") && !html.contains("<b>"));
        }
    }

    #[test]
    fn a_short_text_never_makes_a_large_page() {
        let wide = format!("{}|\n{}|\n", "|a".repeat(700), "|-".repeat(700));
        let address = format!("[a]: https://example.com/{}\n\n", "x".repeat(900));
        for text in [
            wide.clone() + &"x\n".repeat(700),
            (wide.clone() + &"x\n".repeat(700)).replace('\n', "\r"),
            (wide + &"x\n".repeat(700)).lines().map(|line| format!("> {line}\n")).collect(),
            address + &"[a] ".repeat(100),
            format!("```json\n{}```", "[[[],[]],[[],[]]]\n".repeat(200)),
        ] {
            let html = render(&text);
            assert!(html.len() < text.len() * 10, "{} bytes from {:?}", html.len(), &text[..30]);
        }
        assert!(render("| a | b |\n|---|---|\n| 1 |\n").contains("<td>1</td>"));
    }
}
