//! Text to a tree, at a cost in proportion to its length.

use comrak::{
    Arena, Node, Options,
    nodes::{NodeMath, NodeValue},
};
use protocol::text::FORMATTED_BYTES;

use crate::{
    formulas::delimiters,
    masking::{FORMULA_END, FORMULA_START, mask, unmask},
};

const MAX_CELLS: usize = 20_000;
const MAX_NODES: usize = 60_000;
pub(crate) const DEEPEST: usize = 40;

pub(crate) fn options() -> Options<'static> {
    let mut options = Options::default();
    options.extension.table = true;
    options.extension.strikethrough = true;
    options.extension.autolink = true;
    options.extension.cjk_friendly_emphasis = true;
    options.render.hardbreaks = true;
    // A model that writes `Vec<T>` or `<script>` means those characters.
    options.render.escape = true;
    options
}

/// The tree that pages show, or `None` for a text so large or deep that they show it as it is.
///
/// A formula is a `Math` node that holds its TeX without the delimiters. HTML nodes are shown as
/// their characters.
pub fn parse<'a>(arena: &'a Arena<'a>, text: &str) -> Option<Node<'a>> {
    if text.len() > FORMATTED_BYTES || table_cells(text) > MAX_CELLS.min(text.len()) {
        return None;
    }
    let root = comrak::parse_document(arena, &mask(text), &options());
    let nodes: Vec<Node> = root.descendants().take(MAX_NODES + 1).collect();
    if nodes.len() > MAX_NODES || nodes.iter().any(|node| node.ancestors().nth(DEEPEST).is_some()) {
        return None;
    }
    for node in nodes {
        restore(node);
        restore_text(arena, node);
    }
    root.descendants().nth(MAX_NODES).is_none().then_some(root)
}

/// Unmasks whatever a node holds besides running text.
fn restore(node: Node) {
    let is_cell = |node: Node| matches!(node.data().value, NodeValue::TableCell);
    let is_in_cell = || node.ancestors().skip(1).any(is_cell);
    let value = &mut node.data_mut().value;
    let fields = match value {
        // A cell has no other way to break a line. Elsewhere a model means the tag's characters.
        NodeValue::HtmlInline(tag) if is_break(tag) && is_in_cell() => {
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

fn is_break(tag: &str) -> bool {
    tag.trim_end_matches(['>', '/', ' ']).eq_ignore_ascii_case("<br")
}

/// Unmasks the running text among a node's children, and makes a node of each formula in it.
fn restore_text<'a>(arena: &'a Arena<'a>, parent: Node<'a>) {
    let text = |masked: &str| NodeValue::Text(unmask(masked).into());
    // A formula of several lines comes as several nodes.
    let mut formula: Option<String> = None;
    for child in parent.children().collect::<Vec<_>>() {
        let insert = |value: NodeValue| child.insert_before(arena.alloc(value.into()));
        let masked = match &child.data().value {
            NodeValue::Text(masked) => Some(masked.to_string()),
            NodeValue::SoftBreak | NodeValue::LineBreak if formula.is_some() => Some("\n".into()),
            _ => None,
        };
        let Some(masked) = masked else {
            for unfinished in formula.take().into_iter() {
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
                    insert(math(&unmask(&source)).unwrap_or_else(|| text(&source)));
                }
            }
        }
        child.detach();
    }
    if let Some(unfinished) = formula {
        parent.append(arena.alloc(text(&unfinished).into()));
    }
}

fn math(source: &str) -> Option<NodeValue> {
    let (open, close) = delimiters(source)?;
    let mut math = NodeMath::default();
    math.dollar_math = open.starts_with('$');
    math.display_math = matches!(open, "$$" | "\\[");
    math.literal = source[open.len()..].strip_suffix(close)?.to_owned();
    Some(NodeValue::Math(math))
}

/// No fewer than the tables in `text` have. A short row is filled out to the width of its table, so
/// they are counted before the parser makes them.
fn table_cells(text: &str) -> usize {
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
