//! The tree as HTML that can run nothing and load nothing.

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

// Past these, a reply is shown with less finery, so that no text costs much more than its length.
/// The code that is highlighted on one page.
const HIGHLIGHTED_BYTES: usize = 100_000;
const HIGHLIGHTED_LINE_BYTES: usize = 1_000;
/// The TeX that is typeset on one page.
const TYPESET_BYTES: usize = 100_000;
/// How many times longer than a text its HTML may be, and the most that it may be in all.
const GROWTH: usize = 40;
const HTML_BYTES: usize = 2_000_000;

const CODE: &str = "<pre tabindex=\"0\">";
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
        // What scrolls has to be reachable by keyboard.
        .set_tag_attribute_value("pre", "tabindex", "0")
        .add_tag_attributes("span", ["class"])
        .add_tags(mathml::TAGS)
        .attribute_filter(|tag, attribute, value| {
            let prefix = if tag == "span" { "hl-" } else { mathml::CLASS_PREFIX };
            let is_ours = |class: &str| class.starts_with(prefix);
            (attribute != "class" || value.split(' ').all(is_ours)).then_some(Cow::Borrowed(value))
        });
    for tag in mathml::TAGS {
        sanitiser.add_tag_attributes(tag, mathml::ATTRIBUTES);
    }
    sanitiser
});

/// What a page may still spend.
struct Budget {
    code_bytes: usize,
    tex_bytes: usize,
}

/// The HTML for each text of one page. Call it where blocking is allowed.
pub fn render(texts: &[String]) -> Vec<String> {
    let mut budget = Budget { code_bytes: HIGHLIGHTED_BYTES, tex_bytes: TYPESET_BYTES };
    texts.iter().map(|text| formatted(text, &mut budget).unwrap_or_else(|| plain(text))).collect()
}

fn plain(text: &str) -> String {
    let mut html = String::from("<div class=\"plain\">");
    let _ = comrak::html::escape(&mut html, text);
    html + "</div>"
}

fn formatted(text: &str, budget: &mut Budget) -> Option<String> {
    let arena = Arena::new();
    let root = parse(&arena, text)?;
    let mut code_bytes = 0;
    let mut longest_line = 0;
    let mut formulas = Vec::new();
    for node in root.descendants() {
        let value = &mut node.data.borrow_mut().value;
        match value {
            // Loading an image would tell its host what is in its address.
            NodeValue::Image(target) => *value = NodeValue::Link(target.clone()),
            // The page has headings of its own above these.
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
            node.data_mut().value = mathml.map_or_else(|| mathml::source(math), NodeValue::Raw);
        }
        let mut plugins = Plugins::default();
        plugins.render.codefence_syntax_highlighter = highlights.then(|| &*HIGHLIGHTER as _);
        let most = (2_000 + text.len() * GROWTH).min(HTML_BYTES);
        let mut html = Bounded { text: String::new(), most };
        comrak::format_html_with_plugins(root, &options(), &mut html, &plugins).ok()?;
        // Quotation marks in text and attributes are escaped, so only a real tag matches.
        Some(SANITISER.clean(&html.text).to_string().replace(CODE, &format!("{COPY_BUTTON}{CODE}")))
    };
    if (1..=budget.code_bytes).contains(&code_bytes) && longest_line <= HIGHLIGHTED_LINE_BYTES {
        budget.code_bytes -= code_bytes;
        if let Some(html) = write(true, true) {
            return Some(html);
        }
    }
    write(false, true).or_else(|| write(false, false))
}

struct Bounded {
    text: String,
    most: usize,
}

impl fmt::Write for Bounded {
    fn write_str(&mut self, more: &str) -> fmt::Result {
        if self.text.len() + more.len() > self.most {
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
