//! Parses Markdown into a syntax tree, at a cost proportional to the length of the text.

use comrak::{
    Arena, Node, Options,
    nodes::{NodeMath, NodeValue},
};
use protocol::text::MAX_MARKDOWN_BYTES;

use crate::{
    formulas::delimiters,
    masking::{FORMULA_END, FORMULA_START, mask, unmask},
};

const MAX_CELLS: usize = 20_000;
const MAX_NODES: usize = 60_000;
pub(crate) const MAX_DEPTH: usize = 40;

pub(crate) fn options() -> Options<'static> {
    let mut options = Options::default();
    options.extension.table = true;
    options.extension.strikethrough = true;
    options.extension.autolink = true;
    options.extension.cjk_friendly_emphasis = true;
    options.render.hardbreaks = true;
    // Raw HTML is escaped, because a model that writes `Vec<T>` or `<script>` means it literally.
    options.render.escape = true;
    options
}

/// Returns the syntax tree of `text`, or `None` if the text is so large or deeply nested that it
/// should be shown unformatted.
///
/// A formula is a `Math` node that holds its TeX without the delimiters. HTML nodes are shown as
/// literal text.
pub fn parse<'a>(arena: &'a Arena<'a>, text: &str) -> Option<Node<'a>> {
    if text.len() > MAX_MARKDOWN_BYTES || estimate_table_cells(text) > MAX_CELLS.min(text.len()) {
        return None;
    }
    let root = comrak::parse_document(arena, &mask(text), &options());
    let nodes: Vec<Node> = root.descendants().take(MAX_NODES + 1).collect();
    if nodes.len() > MAX_NODES || nodes.iter().any(|node| node.ancestors().nth(MAX_DEPTH).is_some())
    {
        return None;
    }
    for node in nodes {
        unmask_literals(node);
        unmask_text(arena, node);
    }
    root.descendants().nth(MAX_NODES).is_none().then_some(root)
}

/// Restores the punctuation that was hidden from the Markdown parser in the code, HTML and link
/// targets of `node`. [`unmask_text`] does the same for ordinary text.
fn unmask_literals(node: Node) {
    let is_cell = |node: Node| matches!(node.data().value, NodeValue::TableCell);
    let is_in_cell = || node.ancestors().skip(1).any(is_cell);
    let value = &mut node.data_mut().value;
    let fields = match value {
        // `<br>` is the only way to break a line in a table cell. Elsewhere it is literal text.
        NodeValue::HtmlInline(tag) if is_br_tag(tag) && is_in_cell() => {
            *value = NodeValue::LineBreak;
            return;
        }
        NodeValue::HtmlInline(html) => vec![html],
        NodeValue::HtmlBlock(html) => vec![&mut html.literal],
        NodeValue::Code(code) => vec![&mut code.literal],
        NodeValue::CodeBlock(code) => vec![&mut code.literal, &mut code.info],
        NodeValue::Link(link) | NodeValue::Image(link) => vec![&mut link.url, &mut link.title],
        _ => return,
    };
    for field in fields {
        *field = unmask(field);
    }
}

fn is_br_tag(tag: &str) -> bool {
    tag.trim_end_matches(['>', '/', ' ']).eq_ignore_ascii_case("<br")
}

/// Restores the punctuation that was hidden from the Markdown parser in the text children of
/// `parent`, and turns each formula in them into a `Math` node.
fn unmask_text<'a>(arena: &'a Arena<'a>, parent: Node<'a>) {
    let text = |masked: &str| NodeValue::Text(unmask(masked).into());
    // A formula that spans several lines arrives as several nodes.
    let mut formula: Option<String> = None;
    for child in parent.children().collect::<Vec<_>>() {
        let insert = |value: NodeValue| child.insert_before(arena.alloc(value.into()));
        let masked = match &child.data().value {
            NodeValue::Text(masked) => Some(masked.to_string()),
            NodeValue::SoftBreak | NodeValue::LineBreak if formula.is_some() => Some("\n".into()),
            _ => None,
        };
        let Some(masked) = masked else {
            if let Some(unfinished) = formula.take() {
                insert(text(&unfinished));
            }
            continue;
        };
        for piece in masked.split_inclusive([FORMULA_START, FORMULA_END]) {
            match &mut formula {
                Some(source) => source.push_str(piece),
                None => insert(text(piece)),
            }
            if piece.ends_with([FORMULA_START, FORMULA_END]) {
                let next = piece.ends_with(FORMULA_START).then(String::new);
                if let Some(source) = std::mem::replace(&mut formula, next) {
                    insert(parse_math(&unmask(&source)).unwrap_or_else(|| text(&source)));
                }
            }
        }
        child.detach();
    }
    if let Some(unfinished) = formula {
        parent.append(arena.alloc(text(&unfinished).into()));
    }
}

fn parse_math(source: &str) -> Option<NodeValue> {
    let (open, close) = delimiters(source)?;
    let mut math = NodeMath::default();
    math.dollar_math = open.starts_with('$');
    math.display_math = matches!(open, "$$" | "\\[");
    math.literal = source[open.len()..].strip_suffix(close)?.to_owned();
    Some(NodeValue::Math(math))
}

/// Returns an upper bound on the number of table cells in `text`. The parser pads short rows to the
/// width of their table, so the cells are counted before it allocates them.
fn estimate_table_cells(text: &str) -> usize {
    let mut columns = 0;
    let mut cells = 0;
    for line in text.replace("\r\n", "\n").split(['\n', '\r']) {
        if line.trim_matches([' ', '\t']).is_empty() {
            columns = 0;
        } else if line.contains('-') && !line.contains(char::is_alphanumeric) {
            columns = line.split('|').filter(|cell| cell.contains('-')).count().max(columns);
        }
        cells += columns;
    }
    cells
}
