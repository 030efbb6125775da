//! Tests of how the documents, paths and links that a turn cites are verified.

use modelrunner_modes::read_turn;
use protocol::{Citation, ToolKind, ToolUse, Turn};
use serde_json::json;

use crate::table::TestSession;

fn sources(reply: &str, steps: Vec<ToolUse>) -> Vec<Citation> {
    let context = json!([
        {"name": "deal/Lease.pdf", "text": "[Page 1]\nCover\n\n[Page 2]\nThe rent is 1,500 EUR\na month. See example.com/terms.\nThere is no termi-\nnation fee. It is non-\nrefundable."},
        "We are twelve people.",
    ]);
    let transcript = TestSession::new(json!({"context": context})).transcript();
    let turn = Turn { steps, ..Turn::new(1, 1, &transcript.spec.seats[0], reply.to_owned()) };
    read_turn(&transcript, turn).sources
}

#[test]
fn words_are_found_only_in_the_document_that_is_named() {
    for (cited, expected) in [
        (r#"[lease.pdf: "rent is 1,500 EUR a month"]"#, Some((true, Some(2)))),
        ("[Lease.pdf, page 1: “The rent is”]", Some((true, Some(2)))),
        (r#"[lease.pdf: "no termination fee"]"#, Some((true, Some(2)))),
        (r#"[lease.pdf: "It is non-refundable"]"#, Some((true, Some(2)))),
        (r#"[context: "twelve people"]"#, Some((true, None))),
        (r#"[lease.pdf: "500 EUR a month"]"#, Some((false, None))),
        (r#"[lease.pdf: "twelve people"]"#, Some((false, None))),
        (r#"[audit.docx: "The rent is"]"#, Some((false, None))),
        (r#"[B: "The rent is"]"#, None),
    ] {
        let read =
            sources(&format!("So {cited}."), Vec::new()).pop().map(|citation| match citation {
                Citation::Document { found, page, .. } => (found, page),
                Citation::Link { .. } | Citation::File { .. } => unreachable!(),
            });
        assert_eq!(read, expected, "{cited}");
    }
}

#[test]
fn a_citation_is_checked_in_each_form_that_models_write() {
    for form in [
        r#"(Lease.pdf: "WORDS")"#,
        "[Lease.pdf: 'WORDS']",
        "(Lease.pdf: ‘WORDS’)",
        r#"[Lease.pdf, §2: "WORDS"]"#,
        r#"[Lease.pdf § 2.1(a): "WORDS"]"#,
        r#"[Lease.pdf:12: "WORDS"]"#,
        r#"[Lease.pdf:12-14 "WORDS"]"#,
        r#"[Lease.pdf, line 3: "WORDS"]"#,
        r#"[Lease.pdf#L3: "WORDS"]"#,
        r#"[Lease.pdf (section Rent): "WORDS"]"#,
        r#"[Lease.pdf, Sheet1!B2: "WORDS"]"#,
        r#"[Lease.pdf, sheet "Costs": "WORDS"]"#,
        r#"[Lease.pdf: clause 2, "WORDS"]"#,
        r#"[clause 2 of Lease.pdf: "WORDS"]"#,
        r#"[Lease.pdf: "WORDS", p. 2]"#,
        r#"[Lease.pdf "WORDS"]"#,
        r#"[`Lease.pdf`: "WORDS"]"#,
        r#"[**Lease.pdf**: *"WORDS"*]"#,
        r#"[deal/Lease.pdf: "WORDS"]"#,
        r#"[Lease, §2: "WORDS"]"#,
        "【Lease.pdf：「WORDS」】",
        "[Lease.pdf : « WORDS »]",
        r#""WORDS" (Lease.pdf, §2)"#,
        r#"Lease.pdf: "WORDS""#,
        r#"Lease.pdf says that "WORDS""#,
    ] {
        for (words, is_true) in [("The rent is 1,500 EUR", true), ("The rent is 400 EUR", false)] {
            let sources = sources(&format!("So {}.", form.replace("WORDS", words)), Vec::new());
            let [Citation::Document { quote, found, .. }] = &sources[..] else {
                panic!("{form}: {sources:?}");
            };
            assert_eq!((&**quote, *found), (words, is_true), "{form}");
        }
    }
}

#[test]
fn each_quotation_in_one_citation_is_checked_by_itself() {
    let reply =
        r#"[lease.pdf: "a month"; "The rent is 1,500 EUR"] and [lease.pdf: "Cover" and "No pets"]"#;
    let found: Vec<bool> = sources(reply, Vec::new()).iter().map(Citation::is_confirmed).collect();
    assert_eq!(found, [true, true, true, false]);
}

#[test]
fn code_cites_nothing() {
    let reply =
        "Use `open(\"Lease.pdf\", \"read it all now\")`.\n```py\nd = [lease.pdf: \"x y\"]\n```";
    assert_eq!(sources(reply, Vec::new()), []);
}

#[test]
fn a_path_that_is_not_in_the_repository_is_marked_in_the_turn_and_in_the_answer() {
    let context = json!([{"name": "src/pay.py", "text": "import lib/tax.py"}, {"name": "README.md", "text": "Hi."}]);
    let mut session = TestSession::new(json!({"rounds": 1, "context": context}));
    let reply = "Change `src/pay.py`, `pay.py`, lib/tax.py, `src/refund.py:12` and src/fees.py. \
                 Not Node.js, `self.total`, example.com/a.md or `pytest tests/new.py -q`. \
                 Add `tests/a.py`. **tests/b.py** (new) is like `tests/a.py`, so run `tests/b.py`.";
    session.run(|_| reply.to_owned());
    let transcript = session.transcript();
    let marked = |warning: &str| {
        reply
            .replace(":12`", &format!(":12` {warning}"))
            .replace("fees.py", &format!("fees.py {warning}"))
    };
    let warning = Citation::UNKNOWN_FILE;
    assert_eq!(
        transcript.turns().next().unwrap().marked_text(),
        marked(&format!("**({warning})**"))
    );
    assert_eq!(transcript.answer().unwrap().text, marked(&format!("[⚠ {warning}]")));
}

#[test]
fn a_link_is_seen_only_whole_in_the_context_or_a_tools_result() {
    let step = |output: &str, failed| ToolUse {
        id: String::new(),
        kind: ToolKind::Search,
        input: "https://example.org/asked".to_owned(),
        output: Some(output.to_owned()),
        failed,
    };
    let steps = vec![
        step("(https://www.example.org/found/more)", false),
        step("https://example.org/down", true),
    ];
    for (url, seen) in [
        ("https://example.com/terms", true),
        ("https://example.org/found/more/#part", true),
        ("https://example.org/found", false),
        ("https://ample.com/terms", false),
        ("https://example.org/asked", false),
        ("https://example.org/down", false),
    ] {
        let link = Citation::Link { url: url.to_owned(), seen };
        assert_eq!(sources(&format!("See [this]({url})."), steps.clone()), [link]);
    }
}
