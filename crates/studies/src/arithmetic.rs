//! Generates arithmetic questions, so that an eval can run without a question file.

use protocol::study::EvalQuestion;

/// Returns `count` sums of three products, which models sometimes get wrong. The same seed always
/// gives the same questions.
pub fn arithmetic(count: usize, seed: u64) -> Vec<EvalQuestion> {
    // SplitMix64 is implemented here because a library may change its sequence between versions.
    let mut state = seed;
    let mut number = move || {
        state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % 989 + 11) as i64
    };
    let question = |_| {
        let [a, b, c, d, e, f] = [(); 6].map(|()| number());
        EvalQuestion {
            question: format!("What is {a} * {b} + {c} * {d} - {e} * {f}?"),
            answer: (a * b + c * d - e * f).to_string(),
        }
    };
    (0..count).map(question).collect()
}

#[cfg(test)]
mod tests {
    use super::arithmetic;

    #[test]
    fn the_answers_are_right_and_the_seed_decides_the_questions() {
        for item in arithmetic(50, 1) {
            let n: Vec<i64> =
                item.question.split([' ', '?']).filter_map(|word| word.parse().ok()).collect();
            assert_eq!(item.answer, (n[0] * n[1] + n[2] * n[3] - n[4] * n[5]).to_string());
        }
        assert_eq!(arithmetic(3, 1), arithmetic(9, 1)[..3]);
        assert_ne!(arithmetic(3, 1), arithmetic(3, 2));
    }
}
