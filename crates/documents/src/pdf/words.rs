//! Groups characters into words and lines by their positions on a page, where y increases upwards.

use pdf_oxide::layout::TextSpan;

/// An interval along one axis of the page.
#[derive(Clone, Copy)]
pub(super) struct AxisInterval {
    pub low: f32,
    pub high: f32,
}

impl AxisInterval {
    pub fn between(a: f32, b: f32) -> Self {
        Self { low: a.min(b), high: a.max(b) }
    }

    pub fn length(self) -> f32 {
        self.high - self.low
    }

    pub fn middle(self) -> f32 {
        self.low.midpoint(self.high)
    }

    pub fn reaches(self, point: f32, tolerance: f32) -> bool {
        self.low - tolerance <= point && point <= self.high + tolerance
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.low < other.high && other.low < self.high
    }

    pub fn union(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }
}

#[derive(Clone)]
pub(super) struct PositionedWord {
    pub text: String,
    pub x: AxisInterval,
    pub baseline: f32,
    pub size: f32,
    follows_space: bool,
}

impl PositionedWord {
    /// Adds the word that comes next on the line.
    pub fn append(&mut self, next: &PositionedWord) {
        if next.follows_space || next.x.low - self.x.high > 0.15 * self.size {
            self.text.push(' ');
        }
        self.text += &next.text;
        self.x = self.x.union(next.x);
    }
}

/// Splits spans at spaces, at wide gaps and at the given column edges.
pub(super) fn words<'a>(
    spans: impl Iterator<Item = &'a TextSpan>,
    edges: &[f32],
) -> Vec<PositionedWord> {
    let mut words = Vec::new();
    for span in spans {
        let mut word = None::<PositionedWord>;
        let mut follows_space = false;
        let size = span.font_size.max(span.bbox.height).max(1.0);
        for letter in span.to_chars() {
            let x = AxisInterval::between(
                letter.bbox.x,
                letter.bbox.x + letter.bbox.width.clamp(0.1, size),
            );
            let is_apart = |word: &mut PositionedWord| {
                let gap = AxisInterval::between(word.x.high, x.low);
                x.low - word.x.high > 0.5 * size
                    || (gap.length() > 0.1 * size
                        && edges.iter().any(|&edge| gap.reaches(edge, 0.5)))
            };
            words.extend(word.take_if(|word| letter.char.is_whitespace() || is_apart(word)));
            if !letter.char.is_whitespace() {
                let baseline = span.bbox.y;
                let word = word.get_or_insert(PositionedWord {
                    text: String::new(),
                    x,
                    baseline,
                    size,
                    follows_space,
                });
                word.text.push(letter.char);
                word.x = word.x.union(x);
            }
            follows_space = letter.char.is_whitespace();
        }
        words.extend(word);
    }
    words
}

/// Groups words into lines from top to bottom, each sorted from left to right.
pub(super) fn lines(mut words: Vec<PositionedWord>) -> Vec<Vec<PositionedWord>> {
    words.sort_by(|a, b| b.baseline.total_cmp(&a.baseline));
    let mut lines: Vec<Vec<PositionedWord>> = Vec::new();
    for word in words {
        match lines.last_mut() {
            Some(line) if line[0].baseline - word.baseline < 0.6 * line[0].size.max(word.size) => {
                line.push(word)
            }
            _ => lines.push(vec![word]),
        }
    }
    for line in &mut lines {
        line.sort_by(|a, b| a.x.low.total_cmp(&b.x.low));
    }
    lines
}

/// Joins the words of a line that are less than `gap` font sizes apart.
pub(super) fn phrases(mut line: Vec<PositionedWord>, gap: f32) -> Vec<PositionedWord> {
    line.dedup_by(|next, phrase| {
        let is_near = next.x.low - phrase.x.high < gap * phrase.size.max(next.size);
        if is_near {
            phrase.append(next);
        }
        is_near
    });
    line
}

/// Returns the words in reading order, on one line.
pub(super) fn text(words: Vec<PositionedWord>) -> String {
    let lines = lines(words).into_iter().flat_map(|line| phrases(line, f32::INFINITY));
    lines.map(|line| line.text).collect::<Vec<_>>().join(" ")
}
