//! Tests of how the quotations in a verdict are found and verified.

use proptest::{prelude::*, test_runner::RngSeed};
use protocol::{CheckedQuotation, Event, QuoteSource, TextWithQuotations, Verdict};
use serde_json::json;

use crate::table::{TestSession, label};

const A: &str = "I would never, at this price, renew the lease. Nobody thinks the roof is sound.";
const B: &str = "Moving twice in a year would hurt us more.";

/// Runs a debate and returns its verdict. A replies with `first` in turn 1 and speaks again in turn
/// 3, B speaks in turns 2 and 4, and the judge replies with `brief`.
fn judged(first: &str, brief: &str) -> Verdict {
    let context = json!([{"name": "lease.txt", "text": "The rent rises every spring."}]);
    let mut session = TestSession::new(json!({"rounds": 2, "context": context}));
    session.record(Event::Note { text: "We have *forty* people to seat.".to_owned() });
    session.run(|turn_request| match label(turn_request).as_str() {
        "A1" => first.to_owned(),
        "B1" => B.to_owned(),
        "A2" => "> Moving twice in a year\n\nThe landlord will not repair it.".to_owned(),
        "B2" => "So we stay where we are.".to_owned(),
        _ => brief.to_owned(),
    });
    session.transcript().verdict().cloned().unwrap()
}

fn point(brief: &str) -> TextWithQuotations {
    judged(A, brief).answer
}

#[track_caller]
fn quote(first: &str, brief: &str) -> CheckedQuotation {
    let mut quotes = judged(first, brief).answer.quotes;
    assert_eq!(quotes.len(), 1, "{brief}");
    quotes.remove(0)
}

fn cited(first: &str, words: &str) -> CheckedQuotation {
    quote(first, &format!("[T1: \"{words}\"]"))
}

#[test]
fn a_misleading_quotation_fails_verification_with_a_reason() {
    for (brief, reason) in [
        (r#"[T1: "I would ... renew the lease"]"#, "one unbroken passage"),
        (r#"[T1: "I would […] renew the lease"]"#, "one unbroken passage"),
        (r#"[T1: "the lease … is sound"]"#, "one unbroken passage"),
        (r#"[T1: "Moving twice in a year"]"#, "the words are from B, turn 2"),
        (r#"[T1: "forty people to seat"]"#, "the words are from a note"),
        (r#"[T1: "this"]"#, "too short"),
        (r#"[T1: "at this"]"#, "too short"),
        (r#"[T1: "…"]"#, "too short"),
        (r#"[T1: "I would always renew"]"#, "not found in the replies"),
    ] {
        let quote = quote(A, brief);
        assert_eq!((quote.found, quote.turn), (false, Some(1)), "{brief}");
        assert!(quote.warning().unwrap().contains(reason), "{brief}: {quote:?}");
    }
}

#[test]
fn part_of_a_word_or_a_number_fails_verification() {
    for (seat_text, piece, whole) in [
        ("It costs 1,500 dollars a month", "500 dollars a month", "1,500 dollars a month"),
        ("It costs 1 500 dollars a month", "500 dollars a month", "1 500 dollars"),
        ("It will cost us 1,500 dollars", "It will cost us 1", "It will cost us 1,500"),
        ("It takes 2.5 days to build", "5 days to build", "2.5 days to build"),
        ("It takes 5–10 days to build", "10 days to build", "5-10 days to build"),
        ("We see –5 degrees outside", "5 degrees outside", "-5 degrees outside"),
        ("It is -5 degrees outside", "It is 5 degrees", "It is −5 degrees"),
        ("It is - 5 degrees outside", "It is -5 degrees", "It is — 5 degrees"),
        ("The net is -$5 a month", "The net is $5", "The net is −$5"),
        ("It takes 1 - 500 days", "takes 1 500 days", "takes 1–500 days"),
        ("And so we'll stay here", "so well stay here", "so weʼll stay here"),
        ("A non‑refundable deposit is due", "refundable deposit is due", "non-refundable deposit"),
        ("We see -5 degrees outside", "5 degrees outside", "-5 degrees outside"),
        ("The rent rose by 5% again", "The rent rose by 5", "The rent rose by 5%"),
        ("So 3*4*5 rooms are needed", "345 rooms are needed", "3*4*5 rooms are needed"),
        ("We really can't afford it", "We really can", "We really can’t"),
        ("A non-refundable deposit is due", "refundable deposit is due", "deposit is due"),
        ("It is un**safe** to stay here", "safe to stay here", "unsafe to stay"),
        ("невозможно сделать за месяц", "возможно сделать за месяц", "Невозможно сделать"),
        ("Wir gehen ins Cafe\u{301} dort", "gehen ins Cafe", "gehen ins Café"),
        ("यह असंभव काम है भाई", "संभव काम है भाई", "असंभव काम है"),
        ("这不可能在一个月内完成。", "可能在一个月内完成", "不可能在一个月内完成"),
        ("每月需要一千五百元的租金。", "五百元的租金", "一千五百元的租金"),
        ("私はこの案に賛成できない。", "この案に賛成でき", "この案に賛成できない"),
        ("我们应该先做试点。", "试点", "先做试点"),
    ] {
        assert!(!cited(seat_text, piece).found, "{piece}");
        assert!(cited(seat_text, whole).found, "{whole}");
    }
}

#[test]
fn a_true_quotation_is_verified_despite_formatting_differences() {
    let linked = "Per [the study](https://example.com) builds halved";
    for (seat_text, words) in [
        (linked, "Per the study builds halved"),
        (linked, linked),
        ("Per [the study][1] builds halved\n\n[1]: https://example.com", "the study builds"),
        ("A **monorepo** keeps one\nversion of it.", "a monorepo keeps one version."),
        ("A **monorepo keeps** one version.", "keeps** one version"),
        ("We can't afford it — it’s 150 days.", "… afford it - it's 150 days ..."),
        ("A long‑term, cost–benefit view", "long-term, cost-benefit view"),
        ("A long-term view is best", "a long term view"),
        ("It works—for now―at least", "It works -- for now - at least"),
        ("It takes 5‒10 days", "takes 5 - 10 days"),
        ("Il a dit « non merci », enfin !", "a dit “non merci”, enfin"),
        ("Er nennt es ‚zu teuer‘ und geht", "nennt es zu teuer und geht"),
        ("他说「先试点」，再用 API 扩展。", "说“先试点”, 再用API扩展"),
        ("Well... that is one view.", "Well… that is one"),
        ("Call `build_all` on `Vec<T>` &amp; wait.", "call build_all on Vec<T> & wait"),
        ("He said \"no way\" and left.", "said 'no way' and left"),
        ("It is the landlord's duty.", "It is the landlord"),
        ("| Plan | Rent |\n|---|---|\n| Stay here | 1,500 |", "Stay here | 1,500"),
        ("预算为五万元，不能再多。", "五万元,不能再多"),
    ] {
        let quote = cited(seat_text, words);
        assert_eq!((quote.found, quote.turn), (true, Some(1)), "{words}");
    }
}

#[test]
fn a_verified_quotation_is_shown_in_its_whole_sentence() {
    for (seat_text, words, sentence) in [
        (A, "the roof is sound", "Nobody thinks the roof is sound."),
        (A, "the lease. Nobody thinks", A),
        ("It costs 900 EUR. The roof is sound.", "roof is sound", "The roof is sound."),
        (
            "Listen. It is **not** true that Dr. Roe\napproved the plan. Fine.",
            "approved the plan",
            "It is not true that Dr. Roe approved the plan.",
        ),
        (
            "Listen. None of these is true:\n\n- It is cheap\n- The roof is sound",
            "the roof is sound",
            "None of these is true: … The roof is sound",
        ),
        ("好。没有人认为屋顶是完好的。再见。", "屋顶是完好的", "没有人认为屋顶是完好的。"),
    ] {
        assert_eq!(cited(seat_text, words).sentence.as_deref(), Some(sentence));
    }
    let quote = cited(A, "The ROOF is sound.");
    assert_eq!(quote.in_sentence(), ("Nobody thinks ", "the roof is sound", "."));
}

#[test]
fn the_words_must_be_those_of_whoever_is_credited() {
    let by_a = (true, Some(1), None);
    let by_b = (true, Some(2), None);
    let user = |source| (true, None, Some(source));
    for (brief, outcome) in [
        (r#"[T3: "the roof is sound"]"#, by_a),
        (r#"[A: "the roof is sound"]"#, by_a),
        (r#"[B: "the roof is sound"]"#, (false, None, None)),
        (r#"[T9: "the roof is sound"]"#, (false, None, None)),
        (r#"[T3: "Moving twice in a year"]"#, (false, Some(3), None)),
        (r#"A warns of "moving twice in a year"."#, (false, None, None)),
        (r#"B warns of "moving twice in a year"."#, by_b),
        (r#"A is firm. The risk is "moving twice in a year"."#, by_b),
        (r#"The risk is "moving twice in a year" (T1)."#, (false, Some(1), None)),
        (r#"In turn 1 we hear of "moving twice"."#, (false, Some(1), None)),
        (r#"[User: "move to a monorepo"]"#, user(QuoteSource::Topic)),
        (r#"[User: "forty people to seat"]"#, user(QuoteSource::Note)),
        (r#"[lease.txt: "rises every spring"]"#, user(QuoteSource::Context)),
        (r#"A doubts that "the rent rises every spring"."#, user(QuoteSource::Context)),
        (r#"You asked "Should we move to a monorepo?""#, user(QuoteSource::Topic)),
        (r#"[User: "the roof is sound"]"#, (false, None, None)),
    ] {
        let quote = quote(A, brief);
        assert_eq!((quote.found, quote.turn, quote.source), outcome, "{brief}");
    }
}

#[test]
fn whatever_reads_as_a_quotation_is_checked_or_marked() {
    for form in [
        r#"(T2: "WORDS")"#,
        "[Turn 2, “WORDS”]",
        "[B, turn 2: 'WORDS']",
        "[T2: 「WORDS」]",
        "【T2：“WORDS”】",
        "[T2: „WORDS“]",
        "[T2: « WORDS »]",
        "[T2: WORDS]",
        "(T2: WORDS)",
        "【T2：WORDS】",
        "［Ｔ２：＂WORDS＂]",
        "[T2\u{a0}: ‹WORDS›]",
        "[T2: ”WORDS”]",
        "[T2: ‚WORDS‘]",
        "[T2: 《WORDS》]",
        "[T2: 〝WORDS〟]",
        r#"[**T2**: *"WORDS"*]"#,
        "[Beitrag 2: »WORDS«]",
        "[ターン2：『WORDS』]",
        r#"[TURN #2 - "WORDS"]"#,
        "T2: 'WORDS'",
        "‘WORDS’ (T2)",
        "”WORDS” (T2)",
        r#"[T2: "WORDS" and so on]"#,
        r#"T2: "WORDS""#,
        r#""WORDS" [T2]"#,
    ] {
        for (words, found) in [("would hurt us more", true), ("made up words", false)] {
            let quote = quote(A, &form.replace("WORDS", words));
            assert_eq!((&*quote.text, quote.turn, quote.found), (words, Some(2), found), "{form}");
        }
    }
    assert!(!quote(A, "彼は「これは誰も言っていない」と述べた。").found);
    for no_quotation in [r#"The "big bang" plan"#, r#"A 27" or a big 32" screen"#, r#"`"a b c d"`"#]
    {
        assert_eq!(
            point(no_quotation),
            TextWithQuotations { text: no_quotation.into(), quotes: Vec::new() }
        );
    }
}

#[test]
fn a_citation_that_cannot_be_read_is_marked() {
    for (brief, words, text) in [
        (
            r#"Stay [T1: "the roof is sound] here."#,
            "the roof is sound",
            r#"Stay [T1: "the roof is sound] ⚠ here."#,
        ),
        ("Stay [T1: 「the roof is\nGo on.", "the roof is", "Stay [T1: 「the roof is ⚠\nGo on."),
        ("Stay [T1: the roof is", "the roof is", "Stay [T1: the roof is ⚠"),
        ("Stay [T1 the roof is sound].", "the roof is sound", "Stay [T1 the roof is sound] ⚠."),
    ] {
        let quote = quote(A, brief);
        let reason = "not checked: the citation cannot be read";
        assert_eq!((&*quote.text, quote.turn, quote.warning()), (words, Some(1), Some(reason)));
        assert_eq!(point(brief).text, text.replace('⚠', "[⚠ quotation not checked]"));
    }
    for brief in [
        r#"[Bob: "made up"]"#,
        r#"[T?: "made up"]"#,
        "[T1: 「これは誰も言っていない」]",
        "[T1: it's made up]",
    ] {
        assert!(!quote(A, brief).found, "{brief}");
    }
    let point = point(r#"[T1: "lost mark] but [T2: "hurt us more"]"#);
    let found: Vec<bool> = point.quotes.iter().map(|quote| quote.found).collect();
    let text = r#"[T1: "lost mark] [⚠ quotation not checked] but “hurt us more”"#;
    assert_eq!((&*point.text, found), (text, vec![false, true]));
}

#[test]
fn references_apostrophes_and_code_are_no_citations() {
    for text in [
        "See [T1], [T1 and T2 and T3] and [T1: the lease](https://example.com).",
        "In T1, A's view of the '90s and the users' needs.",
        r#"Set `[name: "a b"]` first."#,
    ] {
        assert_eq!(point(text), TextWithQuotations { text: text.into(), quotes: Vec::new() });
    }
}

#[test]
fn citations_become_their_words_and_links_stay() {
    let point = point(
        r#"So [T1: "renew the lease"; T2: "hurt us more"] and [T1: "at this price", "is sound".] see [this](https://example.com) (for "now")."#,
    );
    assert_eq!(
        point.text,
        r#"So “renew the lease”, “hurt us more” and “at this price”, “is sound” [⚠ quotation not checked] see [this](https://example.com) (for "now")."#
    );
    let found: Vec<_> = point.quotes.iter().map(|quote| (quote.turn, quote.found)).collect();
    assert_eq!(found, [(Some(1), true), (Some(2), true), (Some(1), true), (Some(1), false)]);
}

#[test]
fn a_brief_past_the_limits_keeps_its_words_and_says_what_was_not_checked() {
    let brief =
        r#"[T1: "the roof is sound"] "#.repeat(300) + "\n## Agreed\n" + &"- x\n".repeat(900);
    let verdict = judged(A, &brief);
    assert_eq!(verdict.answer.quotes.len(), Verdict::MAX_QUOTATIONS);
    assert_eq!(verdict.answer.text.matches(r#"[T1: "the roof is sound"]"#).count(), 100);
    assert!(verdict.partly_checked);
    let kept: usize = verdict.agreed.iter().map(|point| point.text.matches('x').count()).sum();
    assert_eq!((verdict.agreed.len(), kept), (50, 900));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 100, ..ProptestConfig::default() })]

    #[test]
    fn nothing_is_found_that_was_not_said(brief in "(\\[T[0-9]: |[\"“”'\\]\\[()…「」 é]|the roof is |zq){0,20}") {
        let quotes = point(&format!("So. {brief}")).quotes;
        prop_assert!(quotes.iter().all(|quote| !(quote.found && quote.text.contains("zq"))));
    }

    #[test]
    fn whatever_follows_a_turns_label_is_checked_or_marked(inside in "([\"“”'「」\\] :,]|zq ){0,12}") {
        let quotes = point(&format!("So [T1: {inside}")).quotes;
        prop_assert!(!quotes.is_empty() && quotes.iter().all(|quote| !quote.found));
    }

    #[test]
    fn a_run_of_words_is_found_and_never_with_one_left_out(
        words in prop::collection::btree_set("[a-zéж]{5,8}", 6..12), from in 0..3usize,
    ) {
        let mut words: Vec<String> = words.into_iter().collect();
        let seat_text = words.join(" ");
        let quote = cited(&seat_text, &words[from..from + 3].join(" "));
        prop_assert_eq!(quote.sentence, Some(seat_text.clone()));
        for gap in ["", "…"] {
            words[from + 1] = gap.to_owned();
            prop_assert!(!cited(&seat_text, &words[from..from + 3].join(" ")).found);
        }
    }
}
