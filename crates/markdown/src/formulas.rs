//! Distinguishes TeX formulas from prices, shell variables and escaped brackets.

/// Returns the length, including delimiters, of the formula that starts at byte `offset`, or `None`
/// if no formula starts there. `line` is the text before `offset` on the same line. Each search
/// ends at the next delimiter of the same kind, so scanning a whole text takes linear time.
pub(crate) fn formula_length_at(text: &str, offset: usize, line: &str) -> Option<usize> {
    let rest = &text[offset..];
    let (open, close) = delimiters(rest)?;
    let inside = &rest[open.len()..];
    let tex = &inside[..find_closing_delimiter(inside, open, close)?];
    let after = &inside[tex.len() + close.len()..];
    if !tex.contains(|c: char| !c.is_whitespace())
        || (close == "$$" && after.starts_with('$') && !tex.contains(['\\', '^']))
    {
        return None;
    }
    let has_math_symbols = tex.contains(['\\', '^', '_', '=', '+', '<']);
    let is_formula = match open {
        "$" => is_inline_dollar_formula(line, tex, after),
        "$$" => has_math_symbols || !(has_word(tex) || tex.contains('|')),
        "\\(" => has_math_symbols || !has_word(tex),
        // Bracketed text with quotation marks and no TeX command is prose.
        _ if tex.contains(['"', '“']) && !tex.contains('\\') => false,
        // Markdown also uses `\[` to escape ordinary brackets, as in `\[1\]`.
        _ => has_math_symbols || tex.starts_with(char::is_whitespace) && !has_word(tex),
    };
    is_formula.then_some(open.len() + tex.len() + close.len())
}

/// Returns the opening delimiter that `text` starts with, and the matching closing delimiter.
pub(crate) fn delimiters(text: &str) -> Option<(&'static str, &'static str)> {
    [("$$", "$$"), ("$", "$"), ("\\(", "\\)"), ("\\[", "\\]")]
        .into_iter()
        .find(|(open, _)| text.starts_with(open))
}

/// Returns the offset of the closing delimiter in `inside`. The search gives up at code, at another
/// opening delimiter and at the end of the paragraph.
fn find_closing_delimiter(inside: &str, open: &str, close: &str) -> Option<usize> {
    let mut is_escaped = false;
    let mut line_is_blank = false;
    for (offset, character) in inside.char_indices() {
        let rest = &inside[offset..];
        if !is_escaped && rest.starts_with(close) {
            return Some(offset);
        }
        let ends_paragraph = character == '\n' && line_is_blank;
        let is_code = character == '`' || rest.starts_with("~~~");
        if ends_paragraph || is_code || (!is_escaped && rest.starts_with(open)) {
            return None;
        }
        is_escaped = character == '\\' && !is_escaped;
        line_is_blank = character == '\n' || (line_is_blank && " \t\r>".contains(character));
    }
    None
}

/// Whether `tex`, which stands between two single dollar signs, looks like a formula.
fn is_inline_dollar_formula(before: &str, tex: &str, after: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let is_alphanumeric = |c: char| c.is_ascii_alphanumeric();
    if after.starts_with(is_digit) || before.ends_with(is_alphanumeric) {
        return false;
    }
    let has_commands = tex.contains(['\\', '^']);
    let is_price = tex.starts_with(is_digit) && has_word(tex);
    let is_one_line = !tex.contains('\n');
    match (tex.starts_with(char::is_whitespace), tex.ends_with(char::is_whitespace)) {
        (false, false) if has_commands && (is_one_line || !is_price) => true,
        _ if !is_one_line => false,
        // With a space on one side, accept `$x^2 $` but not `$HOME\bin or $PATH`.
        (false, true) | (true, false) => {
            has_commands
                && !has_word(tex)
                && !after.starts_with(is_alphanumeric)
                && !after.starts_with(['\\', '{'])
        }
        (false, false) => {
            let starts_variable = after.starts_with(is_alphanumeric) && !after.starts_with("th")
                || after.starts_with(['{', '(', '_']);
            let has_prose = tex.contains("**") || tex.contains("](") || tex.contains(is_cjk);
            let is_cut_off = tex.ends_with(['/', ':', '(', '[', '-', '–', '~', '*', '"', '+']);
            let has_symbol = tex.contains(char::is_alphanumeric) || tex.chars().count() == 1;
            has_symbol && !(starts_variable || is_price || has_prose || is_cut_off || tex == "|")
        }
        // With a space on both sides, accept `$ x^2 $` but not `5 $ = 4 € and 10 $`.
        (true, true) if !before.trim_end().ends_with(is_digit) => {
            let is_letter = matches!(tex.trim().as_bytes(), [one] if one.is_ascii_alphabetic());
            has_commands || is_letter || (tex.contains(['=', '_', '+']) && !has_word(tex))
        }
        _ => false,
    }
}

/// Whether two letters follow a space or a slash, as in `5 a month` or `5/month`.
fn has_word(tex: &str) -> bool {
    let mut words = tex.split([' ', '\n', '/']).skip(1);
    words.any(|word| word.chars().take(2).filter(|c| c.is_alphabetic()).count() == 2)
}

fn is_cjk(character: char) -> bool {
    matches!(character, '\u{2e80}'..='\u{d7af}' | '\u{ff00}'..='\u{ffef}')
}
