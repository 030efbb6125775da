//! The encodings that an RTF file declares, for itself and for each font, and its symbol fonts.

use std::collections::HashMap;

use encoding_rs::{BIG5, EUC_KR, Encoding, GBK, MACINTOSH, SHIFT_JIS, UTF_8, WINDOWS_1252};

use crate::symbols::SymbolFont;

#[derive(Default)]
pub(super) struct RtfFontEncodings {
    pub default_font: i32,
    default_encoding: Option<&'static Encoding>,
    encodings: HashMap<i32, &'static Encoding>,
    symbol_fonts: HashMap<i32, SymbolFont>,
}

impl RtfFontEncodings {
    pub fn set_code_page(&mut self, code_page: i32) {
        self.default_encoding = encoding(code_page);
    }

    pub fn set_charset(&mut self, font: i32, charset: i32) {
        let code_page = match charset {
            77 => 10000,
            128 => 932,
            129 => 949,
            134 => 936,
            136 => 950,
            161 => 1253,
            162 => 1254,
            163 => 1258,
            177 => 1255,
            178 => 1256,
            186 => 1257,
            204 => 1251,
            222 => 874,
            238 => 1250,
            _ => return,
        };
        if let Some(encoding) = encoding(code_page) {
            self.encodings.insert(font, encoding);
        }
    }

    pub fn set_name(&mut self, font: i32, name: &str) {
        if let Some(symbol_font) = SymbolFont::named(name) {
            self.symbol_fonts.insert(font, symbol_font);
            // Each byte is one symbol, whatever the document's code page is.
            self.encodings.insert(font, WINDOWS_1252);
        }
    }

    pub fn symbol_font(&self, font: Option<i32>) -> Option<SymbolFont> {
        self.symbol_fonts.get(&font.unwrap_or(self.default_font)).copied()
    }

    pub fn decode(&self, font: Option<i32>, bytes: &[u8]) -> String {
        let own = self.encodings.get(&font.unwrap_or(self.default_font)).copied();
        let encoding = own.or(self.default_encoding).unwrap_or(WINDOWS_1252);
        encoding.decode_without_bom_handling(bytes).0.into_owned()
    }
}

fn encoding(code_page: i32) -> Option<&'static Encoding> {
    match code_page {
        932 => Some(SHIFT_JIS),
        936 => Some(GBK),
        949 => Some(EUC_KR),
        950 => Some(BIG5),
        10000 => Some(MACINTOSH),
        65001 => Some(UTF_8),
        _ => Encoding::for_label(format!("windows-{code_page}").as_bytes()),
    }
}
