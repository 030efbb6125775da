//! Computes 95% confidence intervals and significance, by methods that stay accurate with only a
//! few dozen questions.

use protocol::study::ConfidenceInterval;

const Z: f64 = 1.959_964;

/// Returns the share of correct answers, with Wilson's score interval.
pub(crate) fn rate(right: u32, total: u32) -> ConfidenceInterval {
    let n = f64::from(total);
    let value = f64::from(right) / f64::from(total);
    let centre = (value + Z * Z / (2.0 * n)) / (1.0 + Z * Z / n);
    let margin = Z * (value * (1.0 - value) / n + Z * Z / (4.0 * n * n)).sqrt() / (1.0 + Z * Z / n);
    ConfidenceInterval {
        value,
        low: (centre - margin).clamp(0.0, value),
        high: (centre + margin).clamp(value, 1.0),
    }
}

/// Returns the difference in accuracy between two methods of answering, with Bonett and Price's
/// interval for paired proportions. `won` and `lost` count the questions that only the first
/// method, or only the second, got right.
pub(crate) fn gain(won: u32, lost: u32, total: u32) -> ConfidenceInterval {
    let n = f64::from(total) + 2.0;
    let up = (f64::from(won) + 1.0) / n;
    let down = (f64::from(lost) + 1.0) / n;
    let margin = Z * ((up + down - (up - down).powi(2)) / n).sqrt();
    let value = (f64::from(won) - f64::from(lost)) / f64::from(total);
    ConfidenceInterval {
        value,
        low: (up - down - margin).clamp(-1.0, value),
        high: (up - down + margin).clamp(value, 1.0),
    }
}

/// Returns the p-value of McNemar's exact two-sided test.
pub(crate) fn p_value(won: u32, lost: u32) -> f64 {
    let n = f64::from(won + lost);
    // The terms are computed as logarithms, since 2 to the power of a thousand or so questions
    // overflows a float.
    let mut log_term = -n * std::f64::consts::LN_2;
    let mut tail = 0.0;
    for k in (0..=won.min(lost)).map(f64::from) {
        tail += log_term.exp();
        log_term += ((n - k) / (k + 1.0)).ln();
    }
    (2.0 * tail).min(1.0)
}

/// Whether the difference in accuracy between two methods of answering could be due to chance.
pub(crate) fn is_noise(won: u32, lost: u32, total: u32) -> bool {
    let ConfidenceInterval { low, high, .. } = gain(won, lost, total);
    p_value(won, lost) >= 0.05 || (low..=high).contains(&0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_figures_are_those_of_the_formulas() {
        let round = |value: f64| (value * 1e4).round() / 1e4;
        let ends = |interval: ConfidenceInterval| [interval.low, interval.high].map(round);
        assert_eq!([rate(8, 10), rate(0, 10)].map(ends), [[0.4902, 0.9433], [0.0, 0.2775]]);
        assert_eq!(
            [p_value(9, 1), p_value(0, 5), p_value(0, 0), p_value(900, 900)].map(round),
            [0.0215, 0.0625, 1.0, 1.0]
        );
    }

    /// Simulates 2,000 evals of 60 questions between two seats with these accuracies. Returns the
    /// share of evals in which the interval from `rate` contains the true accuracy, the share in
    /// which that from `gain` contains the true difference, and the share that find the difference
    /// significant.
    fn simulate(one: f64, other: f64) -> [f64; 3] {
        let mut random = fastrand::Rng::with_seed(1);
        let mut counts = [0_i32; 3];
        for _ in 0..2_000 {
            let pairs: Vec<(bool, bool)> =
                (0..60).map(|_| (random.f64() < one, random.f64() < other)).collect();
            let count = |predicate: fn(&&(bool, bool)) -> bool| {
                pairs.iter().filter(predicate).count() as u32
            };
            let won = count(|(a, b)| *a && !b);
            let lost = count(|(a, b)| !a && *b);
            let holds = |interval: ConfidenceInterval, truth| {
                (interval.low..=interval.high).contains(&truth)
            };
            let found = [
                holds(rate(count(|(a, _)| *a), 60), one),
                holds(gain(won, lost, 60), one - other),
                !is_noise(won, lost, 60),
            ];
            for (count, found) in counts.iter_mut().zip(found) {
                if found {
                    *count += 1;
                }
            }
        }
        counts.map(|count| f64::from(count) / 2_000.0)
    }

    #[test]
    fn with_seats_of_known_accuracy_the_intervals_cover_and_noise_is_called_noise() {
        for (one, other, reported) in
            [(0.7, 0.7, 0.0..0.05), (0.95, 0.95, 0.0..0.05), (0.85, 0.5, 0.95..1.01)]
        {
            let [rate_covered, gain_covered, different] = simulate(one, other);
            assert!(
                (0.92..0.99).contains(&rate_covered) && (0.93..0.99).contains(&gain_covered),
                "{rate_covered} {gain_covered}"
            );
            assert!(reported.contains(&different), "{different}");
        }
    }
}
