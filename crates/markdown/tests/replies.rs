//! Tests how the Markdown that models typically write is rendered as HTML.

use proptest::{prelude::*, test_runner::RngSeed};

fn render(text: &str) -> String {
    modelrunner_markdown::render(&[text.to_owned()]).remove(0).trim().to_owned()
}

/// Returns the visible text of `html`, without its tags.
fn visible_text(html: &str) -> String {
    let text: String =
        html.split('<').map(|tag| tag.split_once('>').map_or(tag, |t| t.1)).collect();
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&nbsp;", " ").replace("&amp;", "&")
}

#[test]
fn marks_that_are_not_markup_keep_their_characters() {
    for text in [
        "Hosting (~$40) is cheaper than staff (~$900).",
        "5~10 days, or 20~30 at most; 约~5~个",
        "~/a and ~/b~",
        "3*4*5 = 60",
        "a*b + c*d, (a+b)*(c+d)*2, 3*-4*5 and 10%*x*[y]",
        "2**3**4 and x**2 + y**2",
        "COUNT(*) and SUM(*) in src/**/*.rs, lib/*/a and lib/**/*.js",
        "__init__.py, __main__, obj.__dict__, __init_subclass__ and __FILE__",
        "$5 and $10",
        "$5-$10, $5/$10, $1,000–$2,000 or $5k+$x",
        "US$5 or CA$ 7, 5$ or 10$, 5 $ = 4 € and 10 $ too",
        "$5/month or 60$ a year",
        "价格是$5，另一个是10$。",
        "$HOME/$USER, $PATH:$HOME, ${A}/${B}, $(pwd)/$(date) and $a.$b",
        r"$HOME\bin or $PATH, $a\b $c",
        "Rated $$ or $$$, not $$ and never $$.",
    ] {
        assert_eq!(render(text), format!("<p>{text}</p>"));
    }
}

#[test]
fn markup_still_works_beside_them() {
    for (text, html) in [
        ("~~old~~ ~new~", "<del>old</del> ~new~"),
        ("5~10 **or 20~30**", "5~10 <strong>or 20~30</strong>"),
        ("**$5** and **$x**", "<strong>$5</strong> and <strong>$x</strong>"),
        ("*so 3*4 is* **2**3 too**", "<em>so 3*4 is</em> <strong>2**3 too</strong>"),
        ("**B**old, *well*-known", "<strong>B</strong>old, <em>well</em>-known"),
        ("***both*** **src/**.", "<em><strong>both</strong></em> <strong>src/</strong>."),
        ("**Cost:**~40", "<strong>Cost:</strong>~40"),
        (
            "__Note__ __two words__ _a_",
            "<strong>Note</strong> <strong>two words</strong> <em>a</em>",
        ),
        ("**__init__.py**", "<strong>__init__.py</strong>"),
        ("**结论：**先试点", "<strong>结论：</strong>先试点"),
        ("这是**“重点”**内容", "这是<strong>“重点”</strong>内容"),
        ("用**Rust**写，**「はい」**と", "用<strong>Rust</strong>写，<strong>「はい」</strong>と"),
        ("**결론(요약)**은", "<strong>결론(요약)</strong>은"),
        (r"\$x\$ \~ \[1\] \[see below\] \(an aside\)", "$x$ ~ [1] [see below] (an aside)"),
    ] {
        assert_eq!(render(text), format!("<p>{html}</p>"));
    }
    for text in ["https://example.com/~a/__b__?$c$", "[x](https://example.com/~a/__b__?$c$)"] {
        let html = render(text);
        assert!(html.contains("href=\"https://example.com/~a/__b__?$c$\""), "{html}");
    }
}

#[test]
fn a_break_works_only_in_a_table_cell() {
    let html = render("| a |\n|---|\n| 1<br>2<BR/>**3<br />4** `<br>` |\n\nUse <br> here.");
    assert_eq!(
        (html.matches("<br>").count(), html.matches("&lt;br&gt;").count()),
        (3, 2),
        "{html}"
    );
}

#[test]
fn formulas_are_typeset() {
    for (text, characters, markup) in [
        (r"\(m = \frac{p - c}{p}\)", "m=p−cp", "<mfrac>"),
        ("$a_1 * b_2 * c$", "a1∗b2∗c", "<msub>"),
        ("$ x^2 $ or $y^2 $", "x2 or y2", "<msup>"),
        ("$a\n\\times b$", "a×b", "<mo>"),
        ("$$a^2$$$$b^2$$", "a2b2", "</math><math"),
        ("the $n$th costs $5 ($2x$)", "the nth costs $5 (2x)", "<mi>n</mi>"),
        ("**Area:**$x$，即$y$。", "Area:x，即y。", "<strong>"),
        (r"$$\sqrt{2}$$", "2", "display=\"block\""),
        ("\\[\na\n=\nb\n- c\n+ d\n\\]", "a=b−c+d", "display=\"block\""),
        ("> $$\n> a\n> + b\n> $$", "a+b", "<blockquote>"),
        ("1. So:\n   $$\n   a\n   - b\n   $$", "So:\na−b", "<li>"),
        (r"\[\begin{aligned} a &= 1 \\ b &< 2 \end{aligned}\]", "a=1b<2", "menv-align"),
        (r"$\boxed{42}$", "42", "menv-boxed"),
        (r"\(25% + 5\% = \$3~\text{\$ \& <b>}\)", "25%+5%=$3  $ & <b>", "<mtext>"),
        (r"$\lvert x \rvert \tag{1}$", "|x|(1)", "<math"),
        ("| a |\n|---|\n| $|x|$ |", "a\n\n\n\n\n|x|", "<td><math"),
    ] {
        let html = render(text);
        assert!(html.contains("<math") && html.contains(markup), "{html}");
        assert_eq!(visible_text(&html).trim(), characters, "{html}");
    }
}

#[test]
fn tex_that_is_bad_huge_or_unsafe_is_shown_as_its_source() {
    for text in [
        r"$\frac{1$".to_owned(),
        r"\(\unknown x\)".to_owned(),
        r"\[\def\a{\a\a}\a\]".to_owned(),
        r"$\operatorname{<a href='https://example.com'>x</a>}$".to_owned(),
        r"$\href{https://example.com}{x}$".to_owned(),
        r"$a\hspace{9999em}b$".to_owned(),
        format!("$${}1$$", "x+".repeat(3_000)),
        format!("$${}x^2{}$$", "{".repeat(1_900), "}".repeat(1_900)),
        format!("$${} x$$", r"\hat".repeat(990)),
        format!("$${}x$$", "x^{".repeat(900) + &"}".repeat(900)),
    ] {
        let html = render(&text);
        assert!(html.starts_with("<p><code>") && visible_text(&html) == text, "{html}");
    }
}

#[test]
fn typesetting_stops_at_the_page_limit() {
    let pages = modelrunner_markdown::render(&vec![format!("${}$", "1".repeat(4_000)); 26]);
    assert!(pages[24].contains("<math") && pages[25].contains("<code>$111"));
}

#[test]
fn openers_that_never_close_stay_text() {
    for opener in ["$a ", "$$a`", r"\(", r"\[", "__a", "$ "] {
        let html = render(&opener.repeat(20_000));
        assert!(!html.contains("<math") && html.len() >= 20_000, "{opener}");
    }
}

const PIECES: &str = r#"([$*_~|>{}^&%"<a1 \n]|\$\$|__|\\[()\[\]\\]|\\(frac|text|boxed|left|right|not|color|sqrt|big|operatorname)|\\(begin|end)\{(matrix|cases|array)\}|<img src=x>)"#;

fn pieces(max_count: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(PIECES, 1..max_count).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn code_is_untouched(code in pieces(30)) {
        prop_assert_eq!(visible_text(&render(&format!("$x\n```\n{code}\n```"))), format!("$x\n{code}\n"));
        let line = format!("a{}a", code.replace('\n', " "));
        prop_assert_eq!(visible_text(&render(&format!("$5 `{line}` 6$"))), format!("$5 {line} 6$"));
    }

    #[test]
    fn nothing_that_loads_or_is_masked_reaches_the_page(text in pieces(30), tex in pieces(8)) {
        let html = render(&format!("{text}\n\n\\(x^2 {tex}\\)"));
        prop_assert!(!html.contains("<img") && !html.contains(" style="), "{}", html);
        prop_assert!(html.chars().all(|c| c < '\u{100000}'), "{}", html);
    }
}
