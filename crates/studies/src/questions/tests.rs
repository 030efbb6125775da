use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

#[test]
fn every_way_of_saving_gives_the_same_questions() {
    let clean =
        read_questions("question,answer\n\"One, \"\"two\"\";\nthree?\",007\nB?,4\n").unwrap();
    assert_eq!(
        clean[0],
        EvalQuestion { question: "One, \"two\";\nthree?".into(), answer: "007".into() }
    );
    for text in [
        "sep=;\n\"Answer\";Notes; Question ;\n007;;\"One, \"\"two\"\";\nthree?\";\n;;;\n\n4;x;B?",
        "My quiz\t\t\nid\tQUESTION\tExpected_Answer\n1\t\"One, \"\"two\"\";\nthree?\"\t007 \n2\tB?\t4\t\t\n",
        "{\"Question\": \"One, \\\"two\\\";\\nthree?\", \"answer\": \"007\"}\n\n{\"prompt\": \"B?\", \"answer\": 4, \"id\": 2}",
    ] {
        assert_eq!(read_questions(text).unwrap(), clean, "{text}");
    }
}

#[test]
fn a_fault_is_named_with_its_place() {
    for (text, fault) in [
        ("What?,4\n", "no row of headings"),
        ("question,answer\n", "no questions"),
        (
            "question,A,B,key\nWhich?,x,y,B\nAnd?,x,y,C\n",
            "Line 3: The answer \"C\" is not one of its choices",
        ),
        ("question,A,B,C,answer\nWhich?,x,y,z,2\n", "count from 0 or from 1"),
        ("question,option1,option2,answer\nWhich?,2,1,1\n", "or the words"),
        (r#"{"question": "?", "options": ["x", "y"], "label": ["A", "B"]}"#, "several choices"),
        ("question,options,answer\nWhich?,x,x\n", "Line 2 needs 2 to 26 choices"),
        ("question,answer\nA?,\"Add.\nHalve.\"\nB?,1\nC?,?\n", "1 other answer"),
        ("question,answer\nA?,1\nB?,#REF!\n", "Line 3: The answer \"#REF!\""),
        ("question,answer\nA?,1\nB?,\n", "Line 3 has no answer"),
        ("question,answer\nA, or B?,1\n", "Line 2 has more cells"),
        ("question,answer\nA?,\"1\nB?,2\n", "Line 2 opens a quote"),
        ("{\"question\": \"A?\", \"answer\": null}", "Item 1 has no answer"),
        ("{\"question\": \"A?\", \"answer\": 1}\n{\"quest", "line 2"),
    ] {
        let message = read_questions(text).unwrap_err();
        assert!(message.contains(fault), "{message}");
    }
}

fn only(text: &str) -> EvalQuestion {
    read_questions(text).unwrap_or_else(|fault| panic!("{text}: {fault}")).remove(0)
}

#[test]
fn choices_are_read_in_every_published_form() {
    let question =
        "Where?\n\nA. Rome\nB. Paris\nC. Oslo\n\nAnswer with the letter of the right choice.";
    for text in [
        "Where?,Rome,Paris,Oslo,B\nAnd?,1,2,3,A",
        "question,A,B,C,D,answer\nWhere?,Rome,Paris,Oslo,,b",
        "Question;Option C;Option A;Option B;Correct option\nWhere?;Oslo;Rome;Paris;Option B",
        "question,choice0,choice1,choice2,answer\nWhere?,Rome,Paris,Oslo,1",
        "question,option1,option2,option3,answer\nWhere?,Rome,Paris,Oslo,2",
        "question,A,B,C,answer\nWhere?,Rome,Paris,Oslo,2\nAnd?,x,y,z,3",
        "question,A,B,C,answer\nWhere?,Rome,Paris,Oslo,paris",
        "question,A,B,C,answer\nWhere?,Rome,Paris,Oslo,B. Paris",
        "question,choices,answer\nWhere?,\"['Rome', \"\"Paris\"\", 'Oslo']\",1",
        "question,choices,answer\nWhere?,['Rome' 'Paris' 'Oslo'],1",
        "question,options,answer\nWhere?,Rome | Paris | Oslo,Paris",
        "question,options,answer\nWhere?,\"a) Rome\nb) Paris\nc) Oslo\",B",
        r#"{"question": "Where?", "choices": ["Rome", "Paris", "Oslo"], "answer": 1}"#,
        r#"{"ctx": "Where?", "endings": ["Rome", "Paris", "Oslo"], "label": "1"}"#,
        r#"{"question": "Where?", "options": ["(A)Rome", "(B)Paris", "(C)Oslo"], "answer": null, "label": "B"}"#,
        r#"{"question": "Where?", "options": {"A": "Rome", "B": "Paris", "C": "Oslo"}, "answer": "Paris"}"#,
        r#"{"question": "Where?", "choices": {"text": ["Rome", "Paris", "Oslo"], "label": ["1", "2", "3"]}, "answerKey": "2"}"#,
        r#"{"question": {"stem": "Where?", "choices": [{"label": "A", "text": "Rome"}, {"label": "B", "text": "Paris"}, {"label": "C", "text": "Oslo"}]}, "answerKey": "B"}"#,
    ] {
        assert_eq!(
            only(text),
            EvalQuestion { question: question.into(), answer: "B".into() },
            "{text}"
        );
    }
}

#[test]
fn a_number_is_a_place_or_a_choice_by_what_fits_the_whole_file() {
    for (text, answer) in [
        (r#"{"question": "?", "choices": ["1", "2", "3"], "answer": 1}"#, "B"),
        (r#"{"question": "?", "choices": [5, 6, 7], "answer": 6}"#, "B"),
        ("question,A,B,C,answer\n?,2,4,6,2", "A"),
        ("question,A,B,C,answer\n?,2,4,6,2\n?,7,8,9,0", "C"),
        ("question,A,B,answer\n?,B,A,A", "A"),
    ] {
        assert_eq!(only(text).answer, answer, "{text}");
    }
}

#[test]
fn choices_that_come_right_one_first_are_mixed() {
    for row in [
        r#"{"input": "N?", "target_scores": {"good": 1, "bad": 0, "worse": 0}, "target": "An essay"}"#,
        r#"{"question": "N?", "mc1_targets": {"choices": ["good", "bad", "worse"], "labels": [1, 0, 0]}}"#,
        r#"{"Question": "N?", "Best Answer": "good", "Correct Answers": "good; fine", "Incorrect Answers": "bad; worse"}"#,
        r#"{"question": "N?", "correct_answer": "good", "distractor1": "bad", "distractor2": "worse"}"#,
    ] {
        let file: String = (0..30).map(|n| row.replace('N', &n.to_string()) + "\n").collect();
        let questions = read_questions(&file).unwrap();
        for EvalQuestion { question, answer } in &questions {
            assert!(
                question.contains(&format!("\n{answer}. good\n")) && question.contains(". worse\n"),
                "{question}"
            );
        }
        assert!(
            ["A", "B", "C"].iter().all(|letter| questions.iter().any(|it| it.answer == *letter))
        );
    }
}

#[test]
fn other_published_forms_are_read() {
    for (text, question, answer) in [
        (r#"{"question": "6 times 7?", "answer": "6*7=42\n#### 42"}"#, "6 times 7?", "42"),
        (
            r#"{"problem": "Half?", "solution": "So\n$\\boxed{\\frac{1}{2}}$."}"#,
            "Half?",
            r"\frac{1}{2}",
        ),
        (
            r#"{"task_prefix": "Add.", "examples": [{"input": "2 2", "target": ["4", "IV"]}]}"#,
            "Add.\n\n2 2",
            "4 [or] IV",
        ),
        (
            r#"{"question": "Is it?", "passage": "It is.", "answer": true}"#,
            "It is.\n\nIs it?",
            "true",
        ),
        (r#"{"instruction": "Add 2 and 2.", "input": "", "output": "4"}"#, "Add 2 and 2.", "4"),
        (
            r#"{"input": [{"role": "system", "content": "Add."}, {"role": "user", "content": "2 2"}], "ideal": "4"}"#,
            "Add.\n\n2 2",
            "4",
        ),
        (
            r#"{"question": "Who?", "answers": {"text": ["Ada", "Ada"], "answer_start": [1, 1]}}"#,
            "Who?",
            "Ada",
        ),
        ("q,a\nWhy?,So", "Why?", "So"),
    ] {
        assert_eq!(only(text), EvalQuestion { question: question.into(), answer: answer.into() });
    }
}

#[test]
fn a_sheet_reads_like_its_csv() {
    let sheet =
        |text: &str| text.lines().map(|row| row.split(',').map(String::from).collect()).collect();
    let text = "Quiz\n,,\nQuestion,A,B,Answer\nWhich?,x,y,B";
    assert_eq!(read_question_rows(sheet(text)).unwrap(), [only(text)]);
    assert_eq!(read_question_rows(sheet("\nq,a\nWhy?")).unwrap_err(), "Row 3 has no answer.");
    assert!(read_question_rows(Vec::new()).unwrap_err().contains("no row of headings"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn the_letter_is_that_of_the_right_choice(choices in prop::collection::hash_set("[a-zé]{2,6}", 2..26), pick: prop::sample::Index) {
        let choices = Vec::from_iter(choices);
        let place = pick.index(choices.len());
        for answer in [serde_json::json!(place), serde_json::json!(choices[place])] {
            let read = only(&serde_json::json!({"question": "?", "choices": choices, "answer": answer}).to_string());
            let line = format!("\n{}. {}\n", read.answer, choices[place]);
            prop_assert!(read.question.contains(&line));
        }
    }

    #[test]
    fn what_a_spreadsheet_writes_reads_back(question in "x[a,;\t\"\né]{0,9}x", answer in "1[,;\"1]{0,3}", separator in "[,;\t]") {
        let mut writer = csv::WriterBuilder::new().delimiter(separator.as_bytes()[0]).from_writer(Vec::new());
        for row in [["question", "answer"], [&question, &answer]] {
            writer.write_record(row).unwrap();
        }
        let text = String::from_utf8(writer.into_inner().unwrap()).unwrap();
        prop_assert_eq!(read_questions(&text), Ok(vec![EvalQuestion { question, answer }]));
    }
}
