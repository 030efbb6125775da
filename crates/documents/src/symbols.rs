//! Converts text in a symbol font to Unicode. These fonts store their symbols under the codes of
//! other characters, so that `5 µg` would otherwise be read as `5 mg`.

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum SymbolFont {
    Symbol,
    Wingdings,
    Wingdings2,
    Wingdings3,
    Webdings,
    ZapfDingbats,
}

impl SymbolFont {
    /// Returns the symbol font with this name, or `None` for an ordinary font. Of a CSS list of
    /// fonts, the first is taken.
    pub fn named(name: &str) -> Option<Self> {
        let first = name.chars().take_while(|c| !matches!(c, ',' | ';'));
        let name: String = first.filter(|c| c.is_alphanumeric()).collect();
        Some(match name.to_lowercase().as_str() {
            "symbol" | "symbolmt" | "standardsymbolsl" | "standardsymbolsps" => Self::Symbol,
            "wingdings" | "wingdingsregular" => Self::Wingdings,
            "wingdings2" => Self::Wingdings2,
            "wingdings3" => Self::Wingdings3,
            "webdings" => Self::Webdings,
            "zapfdingbats" | "itczapfdingbats" | "monotypesorts" => Self::ZapfDingbats,
            _ => return None,
        })
    }

    /// Returns the symbol that this font shows for a character. An unknown symbol becomes U+FFFD,
    /// because the letter that it is stored as would mislead.
    pub fn convert(self, character: char) -> char {
        let code = match u32::from(character) {
            _ if character.is_whitespace() => return character,
            0xF020 => return ' ',
            code @ (0x21..=0xFF | 0xF021..=0xF0FF) => code as u8,
            // Codes from 0x80 to 0x9F arrive as the punctuation that Windows-1252 has there. Any
            // other character is not in the font, so it is shown as itself.
            _ => match encoding_rs::WINDOWS_1252.encode(&character.to_string()) {
                (bytes, _, false) if self == Self::Wingdings => bytes[0],
                _ => return character,
            },
        };
        let find =
            |(first, symbols): &(u8, &str)| symbols.chars().nth(code.checked_sub(*first)?.into());
        self.ranges().iter().find_map(find).unwrap_or(char::REPLACEMENT_CHARACTER)
    }

    /// Returns the known symbols, in runs of consecutive codes with the first code of each run.
    fn ranges(self) -> &'static [(u8, &'static str)] {
        match self {
            Self::Symbol => &[
                (0x21, "!∀#∃%&∋()*+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_"),
                (0x60, "‾αβχδεφγηιϕκλµνοπθρστυϖωξψζ{|}∼"),
                (0xA0, "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵"),
                (0xC0, "ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑"),
                (0xF1, "⟩∫"),
            ],
            Self::Wingdings => &[
                (0x21, "✎✂✁👓🔔📖🕯☎✆✉✉"),
                (0x36, "⌛"),
                (0x41, "✌👌👍👎☜☞☝☟✋☺😐☹💣☠⚐⚑✈☼💧❄"),
                (0x6C, "●○■☐☐☐☐⬧⧫◆❖⬥☒"),
                (0x80, "⓪①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹❺❻❼❽❾❿"),
                (0x9E, "·•▪○○○◉◎○▪☐"),
                (0xAA, "✦★"),
                (0xD8, "➢"),
                (0xDF, "←→↑↓↖↗↙↘←→↑↓↖↗↙↘⇦⇨⇧⇩⬄⇳"),
                (0xFB, "✗✓☒☑"),
            ],
            Self::Wingdings2 => {
                &[(0x4F, "✗✓☒☑☒☒"), (0x69, "⓪①②③④⑤⑥⑦⑧⑨⑩"), (0x97, "●●○"), (0xA2, "■☐")]
            }
            Self::Wingdings3 => &[(0x21, "←→↑↓↖↗↙↘"), (0x70, "▲▼△▽◀▶◁▷")],
            Self::Webdings => &[(0x33, "◀▶▲▼"), (0x61, "✓"), (0x63, "☐"), (0x6E, "●"), (0x72, "✗")],
            Self::ZapfDingbats => {
                &[(0x33, "✓✔✕✖✗✘"), (0x48, "★"), (0x6C, "●❍■❏❐❑❒▲▼◆"), (0xD4, "➔→↔↕")]
            }
        }
    }
}

/// Returns the character that a document inserts by its font and code.
pub(crate) fn from_code(font: &str, code: u32) -> char {
    let character = char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER);
    match SymbolFont::named(font) {
        Some(font) => font.convert(character),
        None if is_font_specific(character) => char::REPLACEMENT_CHARACTER,
        None => character,
    }
}

/// Returns whether a character is in the private range that Office uses for symbol fonts.
pub(crate) fn is_font_specific(character: char) -> bool {
    ('\u{F020}'..='\u{F0FF}').contains(&character)
}

/// Returns the character of a Word field such as `SYMBOL 109 \f "Symbol" \s 12`.
pub(crate) fn from_field(instruction: &str) -> Option<char> {
    let arguments = instruction.trim().strip_prefix("SYMBOL")?;
    let code = arguments.split_whitespace().next()?;
    let code = code.strip_prefix("0x").map_or(code.parse(), |hex| u32::from_str_radix(hex, 16));
    let font = arguments.split_once(r"\f").and_then(|(_, rest)| rest.split('\\').next());
    Some(from_code(font.unwrap_or_default(), code.ok()?))
}

/// Returns the label for a list item with this bullet. Ticks, crosses and boxes say something about
/// the item, so they are kept. Any other bullet becomes a dash.
pub(crate) fn bullet(font: Option<SymbolFont>, bullet: &str) -> char {
    let first = bullet.trim().chars().next();
    let shown = first.map(|first| font.map_or(first, |font| font.convert(first)));
    shown.filter(|shown| "✓✔✕✖✗✘☐☑☒".contains(*shown)).unwrap_or('-')
}
