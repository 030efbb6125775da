//! Writes equations as plain text, such as `sqrt(49)` or `(a+b)/2`.

use roxmltree::Node;

use crate::{markup::parenthesised, xml::XmlNodeExt};

fn script(mark: char, term: &str) -> String {
    if term.is_empty() { String::new() } else { format!("{mark}{}", parenthesised(term)) }
}

fn scripted(base: &str, below: &str, above: &str) -> String {
    let is_whole = base.chars().all(char::is_alphanumeric) || is_bracketed(base);
    let base = if is_whole { base.to_owned() } else { parenthesised(base) };
    format!("{base}{}{}", script('_', below), script('^', above))
}

fn is_bracketed(term: &str) -> bool {
    let inner = term.strip_prefix(['(', '[']).and_then(|term| term.strip_suffix([')', ']']));
    inner.is_some_and(|inner| !inner.contains(['(', ')', '[', ']']))
}

fn fraction(numerator: &str, denominator: &str) -> String {
    format!("({numerator})/({denominator})")
}

fn root(degree: &str, radicand: &str) -> String {
    match degree {
        "" => format!("sqrt({radicand})"),
        _ => format!("root({degree}, {radicand})"),
    }
}

/// Joins terms, with a space where a digit would otherwise become part of an exponent or index.
fn sequence(terms: impl Iterator<Item = String>) -> String {
    let mut text = String::new();
    let mut ends_in_script = false;
    for term in terms.filter(|term| !term.is_empty()) {
        if ends_in_script && term.starts_with(char::is_alphanumeric) {
            text.push(' ');
        }
        ends_in_script = term.contains(['^', '_']) && term.ends_with(char::is_alphanumeric);
        text.push_str(&term);
    }
    text
}

/// Converts Office Math, which Word and PowerPoint use, to text.
pub(crate) fn office(element: Node) -> String {
    let part = |name| element.child_at(name).map(office).unwrap_or_default();
    let list = |name, separator: &str| {
        element.children_named(name).map(office).collect::<Vec<_>>().join(separator)
    };
    // Only the first character of an operator, bracket or separator is used. A long separator would
    // otherwise be repeated between any number of terms.
    let sign = |path, default: &str| {
        element.value_at(path).map_or(default.to_owned(), |sign| sign.chars().take(1).collect())
    };
    match element.name() {
        "t" => element.all_text(),
        "del" | "moveFrom" => String::new(),
        "f" if element.value_at("fPr/type") == Some("noBar") => {
            format!("{} choose {}", part("num"), part("den"))
        }
        "f" => fraction(&part("num"), &part("den")),
        "rad" => root(&part("deg"), &part("e")),
        "sSub" | "sSup" | "sSubSup" => scripted(&part("e"), &part("sub"), &part("sup")),
        "sPre" => format!("{} {}", scripted("", &part("sub"), &part("sup")), part("e")),
        "limLow" => scripted(&part("e"), &part("lim"), ""),
        "limUpp" => scripted(&part("e"), "", &part("lim")),
        "nary" => {
            let operator = scripted(&sign("naryPr/chr", "∫"), &part("sub"), &part("sup"));
            format!("{operator} {}", parenthesised(&part("e")))
        }
        "d" => {
            let terms = list("e", &sign("dPr/sepChr", "|"));
            format!("{}{terms}{}", sign("dPr/begChr", "("), sign("dPr/endChr", ")"))
        }
        "func" => match part("e") {
            argument if is_bracketed(&argument) => format!("{}{argument}", part("fName")),
            argument => format!("{}({argument})", part("fName")),
        },
        "acc" => parenthesised(&part("e")) + &sign("accPr/chr", "\u{302}"),
        "bar" => format!("bar({})", part("e")),
        "m" => format!("[{}]", list("mr", "; ")),
        "mr" => list("e", ", "),
        "eqArr" => list("e", "; "),
        "oMathPara" => list("oMath", "\n"),
        _ => sequence(element.elements().map(office)),
    }
}

/// Converts MathML, which OpenDocument files and web pages use, to text.
pub(crate) fn mathml(element: Node) -> String {
    let terms = || element.elements().map(mathml);
    let term = |index| element.elements().nth(index).map(mathml).unwrap_or_default();
    match element.name() {
        "mi" | "mn" | "mo" | "mtext" | "ms" => {
            element.all_text().trim().replace(|c| ('\u{2061}'..='\u{2064}').contains(&c), " ")
        }
        "annotation" | "annotation-xml" | "mphantom" => String::new(),
        "mfrac" if element.attribute_is("linethickness", "0") => {
            format!("{} choose {}", term(0), term(1))
        }
        "mfrac" => fraction(&term(0), &term(1)),
        "msqrt" => root("", &sequence(terms())),
        "mroot" => root(&term(1), &term(0)),
        "msub" | "munder" => scripted(&term(0), &term(1), ""),
        "msup" | "mover" => scripted(&term(0), "", &term(1)),
        "msubsup" | "munderover" | "mmultiscripts" => scripted(&term(0), &term(1), &term(2)),
        "mfenced" => format!("({})", terms().collect::<Vec<_>>().join(", ")),
        "mtable" => format!("[{}]", terms().collect::<Vec<_>>().join("; ")),
        "mtr" => terms().collect::<Vec<_>>().join(", "),
        _ => sequence(terms()),
    }
}
