//! The tokens of an RTF file.

pub(super) enum RtfToken<'a> {
    Open,
    Close,
    /// A control word or symbol, such as `\par`, `\u8364` or `\~`, with its numeric parameter.
    Control(&'a [u8], Option<i32>),
    /// A byte of text in the current font's encoding.
    Byte(u8),
}

pub(super) struct RtfTokenizer<'a>(pub &'a [u8]);

impl<'a> RtfTokenizer<'a> {
    fn take_while(&mut self, predicate: impl Fn(usize, u8) -> bool) -> &'a [u8] {
        let length =
            self.0.iter().enumerate().take_while(|(index, byte)| predicate(*index, **byte)).count();
        self.0.split_off(..length).unwrap_or_default()
    }

    fn control(&mut self) -> Option<RtfToken<'a>> {
        let word = self.take_while(|_, byte| byte.is_ascii_alphabetic());
        if word.is_empty() {
            return Some(match self.0.split_off(..1)? {
                b"'" => RtfToken::Byte(
                    u8::from_str_radix(str::from_utf8(self.0.split_off(..2)?).ok()?, 16).ok()?,
                ),
                [byte @ (b'\\' | b'{' | b'}')] => RtfToken::Byte(*byte),
                symbol => RtfToken::Control(symbol, None),
            });
        }
        let digits =
            self.take_while(|index, byte| byte.is_ascii_digit() || (index == 0 && byte == b'-'));
        let number = str::from_utf8(digits).ok().and_then(|digits| digits.parse::<i32>().ok());
        self.take_while(|index, byte| index == 0 && byte == b' ');
        if word == b"bin" {
            self.0.split_off(..usize::try_from(number.unwrap_or(0)).ok()?)?;
        }
        Some(RtfToken::Control(word, number))
    }
}

impl<'a> Iterator for RtfTokenizer<'a> {
    type Item = RtfToken<'a>;

    fn next(&mut self) -> Option<RtfToken<'a>> {
        self.take_while(|_, byte| matches!(byte, b'\r' | b'\n' | 0));
        match *self.0.split_off_first()? {
            b'{' => Some(RtfToken::Open),
            b'}' => Some(RtfToken::Close),
            b'\\' => self.control(),
            byte => Some(RtfToken::Byte(byte)),
        }
    }
}
