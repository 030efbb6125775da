//! Computes the numbers that word processors show before list items and headings. Files store only
//! the numbering rules.

pub(crate) const MAX_LIST_LEVELS: usize = 10;

/// The style in which a list shows its numbers.
#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub(crate) enum NumberingStyle {
    #[default]
    Bullet,
    None,
    Decimal,
    TwoDigits,
    LowerLetter,
    UpperLetter,
    LowerRoman,
    UpperRoman,
}

impl NumberingStyle {
    /// Parses the sample (`1`, `a`, `I` and so on) by which OpenDocument and HTML name a style.
    /// Numerals of other scripts are treated as decimal.
    pub fn from_sample(sample: &str) -> Self {
        match sample {
            "" => Self::None,
            "a" => Self::LowerLetter,
            "A" => Self::UpperLetter,
            "i" => Self::LowerRoman,
            "I" => Self::UpperRoman,
            _ => Self::Decimal,
        }
    }

    pub fn write(self, number: u32) -> String {
        match (self, number) {
            (Self::Bullet | Self::None, _) => String::new(),
            (Self::TwoDigits, _) => format!("{number:02}"),
            // After z come aa, bb and so on.
            (Self::LowerLetter, 1..=780) => {
                let letter = char::from(b'a' + ((number - 1) % 26) as u8);
                letter.to_string().repeat(number.div_ceil(26) as usize)
            }
            (Self::UpperLetter, _) => Self::LowerLetter.write(number).to_uppercase(),
            (Self::LowerRoman, 1..4000) => roman(number),
            (Self::UpperRoman, _) => Self::LowerRoman.write(number).to_uppercase(),
            _ => number.to_string(),
        }
    }
}

fn roman(mut number: u32) -> String {
    let values = [1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1];
    let mut text = String::new();
    for (value, letters) in values.into_iter().zip("m cm d cd c xc l xl x ix v iv i".split(' ')) {
        text.push_str(&letters.repeat((number / value) as usize));
        number %= value;
    }
    text
}

/// The numbering rule for one nesting level of a list.
#[derive(Debug, Default, Clone)]
pub(crate) struct ListLevel {
    pub numeral: NumberingStyle,
    /// The pattern of the label, such as `%1.%2`, where `%1` is the number at the top level.
    pub template: String,
    pub start: u32,
    /// The label of a bulleted item, which is a dash if there is none.
    pub bullet: Option<char>,
    /// Whether this level's label shows the outer levels' numbers as decimal, whatever their own
    /// style. Word calls this legal numbering.
    pub is_legal: bool,
}

pub(crate) type ListLevels = [ListLevel; MAX_LIST_LEVELS];

/// The number that a list has reached at each level.
#[derive(Debug, Default, Clone)]
pub(crate) struct ListCounter([Option<u32>; MAX_LIST_LEVELS]);

impl ListCounter {
    /// Counts one item, and returns its indented label with a space after it.
    pub fn next(&mut self, levels: &ListLevels, depth: usize, restart: Option<u32>) -> String {
        let depth = depth.min(MAX_LIST_LEVELS - 1);
        let level = &levels[depth];
        let indent = "  ".repeat(depth);
        let following = self.0[depth].map(|number| number.saturating_add(1));
        self.0[depth] = restart.or(following).or(Some(level.start));
        self.0[depth + 1..].fill(None);
        if level.numeral == NumberingStyle::Bullet {
            return format!("{indent}{} ", level.bullet.unwrap_or('-'));
        }
        let mut label = protocol::text::clip(&level.template, 200).to_owned();
        for (index, above) in levels[..=depth].iter().enumerate().rev() {
            let number = *self.0[index].get_or_insert(above.start);
            let numeral = if level.is_legal { NumberingStyle::Decimal } else { above.numeral };
            label = label.replace(&format!("%{}", index + 1), &numeral.write(number));
        }
        if label.trim().is_empty() { String::new() } else { format!("{indent}{} ", label.trim()) }
    }
}
