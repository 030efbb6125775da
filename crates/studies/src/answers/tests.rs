use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

type Replies<'a> = &'a [&'a str];

fn grade(question: &str, expected: &str, reply: &str) -> Option<bool> {
    let key = QuestionGradingKey::new(question, expected);
    key.read(reply).map(|given_answers| given_answers == key.right())
}

/// Asserts how answers are graded. Each row holds the expected answer, and then examples of right,
/// wrong and unreadable answers.
fn assert_grades(question: &str, rows: &[(&str, Replies, Replies, Replies)]) {
    let mut faults = Vec::new();
    for (expected, right, wrong, unreadable) in rows {
        for (answers, outcome) in [(right, Some(true)), (wrong, Some(false)), (unreadable, None)] {
            let reply = |answer: &str| format!("Some working with 3 steps.\n\nAnswer: {answer}");
            let is_misread = |answer: &&&str| grade(question, expected, &reply(answer)) != outcome;
            faults.extend(answers.iter().filter(is_misread).map(|answer| (expected, answer)));
        }
    }
    assert!(faults.is_empty(), "{faults:?}");
}

#[test]
fn numbers_are_read_with_their_signs_units_and_scales() {
    assert_grades(
        "How many apples?",
        &[
            (
                "6*7=42\n#### 42",
                &[
                    "42",
                    "42 (6 × 7)",
                    "42 = 6 × 7",
                    "Forty-two",
                    "４２",
                    "42. That is 6 sevens.",
                    "about 42",
                    "42nd",
                    "42个",
                    "\n\\[\n42\n\\]",
                ],
                &["minus 42"],
                &[
                    "42 (or 43)",
                    "not 42",
                    "more than 42",
                    "42x",
                    "42^2",
                    "42²",
                    "42 1/2",
                    "4*2",
                    "42\\sqrt{2}",
                    "42\\pi",
                ],
            ),
            (
                "18",
                &[
                    r"\$18",
                    r"$\$18.00$",
                    "US$18",
                    "18 €",
                    "$18/day",
                    "She makes $18 a day.",
                    r"\boxed{18} for 9 eggs",
                ],
                &["-$18", "$18k"],
                &["18 hours 5 minutes"],
            ),
            ("25%", &[r"\(25\%\)", "25", "25 percent"], &["0.25"], &[]),
            (
                "12",
                &["12cm", "12 cm²", r"12\text{ cm}^2", r"12^\circ", "12m", "12 square feet"],
                &["12M"],
                &[],
            ),
            ("12 cm", &["12", "12cm", "12 centimetres"], &["12 m", "13 cm"], &[]),
            ("12 apples", &["12", "twelve apples"], &["13"], &[]),
            (
                "5",
                &["5", "five"],
                &["5 million", "5k", "$5m", "5bn", "5万", "five hundred"],
                &["five sixths", "5 dozen"],
            ),
            (
                "5,000,000",
                &["5 million", "$5M", r"5 \times 10^{6}", "5e6", r"5,\!000,\!000"],
                &["5"],
                &[],
            ),
            ("1.1 million", &["1100000"], &["1.1"], &[]),
            ("4 July", &["4 july"], &["4 June", "4"], &[]),
            ("2x", &["$2x$"], &["2", "2y"], &[]),
        ],
    );
}

#[test]
fn words_are_read_without_their_formatting() {
    assert_grades(
        "",
        &[
            (
                "yes",
                &["Yes, it does.", "Yes it does", "**Yes** — twice", "True"],
                &["No, it does not.", "Yes and no"],
                &[],
            ),
            ("false", &["No.", "Probably no", "False (see above)"], &["No one knows", "True"], &[]),
            (
                "Pacific Ocean",
                &["The Pacific Ocean", "the Pacific", "It is the Pacific Ocean."],
                &["Atlantic Ocean", "It is not the Pacific Ocean"],
                &[],
            ),
            (
                "Pacific",
                &["The Pacific Ocean", "Pacific (by area)", "Pacific, because it is"],
                &["South Pacific", "Pacific (or Atlantic)"],
                &[],
            ),
            ("St. Louis", &["St. Louis. It lies on the river."], &["St. Paul"], &[]),
            ("ant bee cow", &["ant, bee, cow"], &["bee ant cow"], &[]),
            ("] ) >", &["])>", "`] ) >`"], &["] )"], &[]),
            ("(3,4]", &["$(3, 4]$", r"\left(3,4\right]"], &["(3,4)", "3.4"], &[]),
            (
                r"So it is $\boxed{\frac{\sqrt{3}}{2}}$.",
                &["√3/2", r"\dfrac{\sqrt{3}}{2}", "x = sqrt(3)/2"],
                &["3/2"],
                &[],
            ),
            ("USA [or] United States", &["USA", "the United States"], &["Canada"], &[]),
        ],
    );
}

#[test]
fn a_choice_is_read_by_its_letter_or_its_words() {
    for question in [
        "Where?\n\nA. Rome\nB. Paris\nC. E. coli\nD. 1,000",
        "Where? (A) Rome (B) Paris (C) E. coli (D) 1,000",
    ] {
        assert_grades(
            question,
            &[
                (
                    "(B)",
                    &[
                        "Option B",
                        "b",
                        "B) Paris",
                        "B Paris",
                        "Paris",
                        "Paris (B)",
                        "B, because A is in Italy",
                        r"\text{(B)}",
                        "choice (B): Paris",
                        "B is correct",
                    ],
                    &["A", "Rome", "A big city"],
                    &["A or B", "B, C", "not B"],
                ),
                ("C", &["E. coli"], &["E"], &[]),
                ("D", &["1000"], &["100"], &[]),
                ("Paris", &["B", "B. Paris", "Paris"], &["A"], &[]),
            ],
        );
    }
    assert_grades("", &[("B", &["Option B", "The correct option is B"], &["Option A"], &[])]);
}

#[test]
fn an_expected_answer_that_no_reply_could_match_is_refused() {
    let essay =
        "Veins look blue since light of that colour does not reach far into the tissue above them";
    for (expected, fault) in [
        ("First add.\nThen halve it.", "several lines"),
        (essay, "too long"),
        (&"x".repeat(400), "too long"),
        ("...", "no reply"),
        ("?", "no reply"),
        ("#N/A", "no reply"),
        ("Add them.\n####", "no reply"),
    ] {
        assert!(final_answer("Why?", expected).unwrap_err().contains(fault), "{expected}");
    }
    assert_eq!(final_answer(&format!("Sort: {essay}"), essay).unwrap(), essay);
    for worked in ["6*7=42\n#### 42", "We get $\\boxed{42}$.", "Six sevens.\nThe answer is 42"] {
        assert_eq!(final_answer("", worked).unwrap(), "42");
    }
}

#[test]
fn an_answer_is_right_wrong_or_unreadable() {
    for (reply, expected, outcome) in [
        ("6 * 7 is easy.\n\n**Answer:** 42.", "42", Some(true)),
        ("Answer: 41\nNo, wait.\nFinal answer: 42", "42.0", Some(true)),
        ("Answer: 42\nThat answer is certain.", "42", Some(true)),
        ("So the answer is $1,234.50.", "1.234,5", Some(true)),
        ("Answer:\n−1 234", "-1234", Some(true)),
        ("We get $\\boxed{3.5}$ in the end", "3,5", Some(true)),
        ("Answer: 40 + 2 = 42 apples", "42", Some(true)),
        ("42", "42", Some(true)),
        ("Answer: (B) Paris", "b", Some(true)),
        ("Answer: \"Côte d’Ivoire\".", "côte d'ivoire", Some(true)),
        ("Answer: B (Paris)", "B", Some(true)),
        ("Final answer:\n$$\n\\boxed{42}\n$$", "42", Some(true)),
        ("Final answer:\n$$\n\\boxed{123{,}456}\n$$", "123456", Some(true)),
        ("To find the answer:\n12 * 3 = 36\n36 + 6 = 42\nThe answer is 42", "42", Some(true)),
        ("Answer: 41\nOn reflection I must correct my answer: 42", "42", Some(true)),
        ("And so we reach the answer: 42", "42", Some(true)),
        ("Answer: $\\frac{1}{2}$", "1/2", Some(true)),
        ("Answer: –42", "-42", Some(true)),
        ("Answer: -0.125", "-0,125", Some(true)),
        ("Answer: Café", "Cafe\u{301}", Some(true)),
        ("Answer: 142", "42", Some(false)),
        ("Answer: -42", "42", Some(false)),
        ("Answer: 9007199254740993", "9007199254740992", Some(false)),
        ("Answer: not Paris", "Paris", Some(false)),
        ("Answer: 41 or 42", "42", None),
        ("Answer: ...", "Paris", None),
        ("It could be 42, or something else.", "42", None),
        ("Answer: I do not know", "42", None),
    ] {
        assert_eq!(grade("", expected, reply), outcome, "{reply}");
    }
}

#[test]
fn a_vote_ignores_what_is_unreadable_and_a_tie_goes_to_the_first() {
    let answers =
        |text: &str| text.chars().map(|c| (c != '?').then(|| c.to_string())).collect::<Vec<_>>();
    for (given_answers, winner) in
        [("abb", Some("b")), ("???a", Some("a")), ("baab", Some("b")), ("??", None)]
    {
        assert_eq!(majority(&answers(given_answers)).as_deref(), winner);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn the_expected_answer_is_always_right(before in "\\PC{0,40}", expected in "[a-zé0-9][a-zé0-9 ,.-]{0,12}") {
        prop_assert_eq!(grade("", &expected, &format!("{before}\nAnswer: {expected}")), Some(true));
    }

    #[test]
    fn an_answer_that_is_accepted_can_be_matched(expected in r"([-a1é.,?$%*`(){}\[\]\\# \n]|####|answer is|\\boxed\{){1,8}") {
        if let Ok(answer) = final_answer("", &expected) {
            prop_assert_eq!(grade("", &answer, &format!("Answer: {answer}")), Some(true));
        }
    }

    #[test]
    fn no_reply_is_right_for_two_numbers(reply in r"(Answer: )?([-0-9.,$%(){}=é万 kM]|\\frac|million|cm){0,12}", one in 0..20, more in 1..20) {
        let is_right = |number: i32| grade("", &number.to_string(), &reply) == Some(true);
        prop_assert!(!(is_right(one) && is_right(one + more)));
    }

    #[test]
    fn a_number_is_read_in_any_format(number in -99_999_i32..99_999, form in 0..5_usize) {
        let reply = [r"\$N", r"\(N\%\)", "Ncm", "N (6 × 7)", "x = N, because 1 < 2"][form];
        let reply = format!("Answer: {}", reply.replace('N', &number.to_string()));
        prop_assert_eq!(grade("", &number.to_string(), &reply), Some(true));
        prop_assert_eq!(grade("", &(number + 1).to_string(), &reply), Some(false));
    }
}
