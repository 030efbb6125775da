//! The control words that stand for a character, or that start a destination.

use super::Destination;

pub(super) fn character(word: &[u8]) -> Option<&'static str> {
    Some(match word {
        b"par" | b"\n" | b"\r" | b"line" | b"page" | b"sect" | b"nestrow" => "\n",
        b"tab" | b"nestcell" => "\t",
        b"~" | b"emspace" | b"enspace" | b"qmspace" => " ",
        b"_" => "-",
        b"emdash" => "—",
        b"endash" => "–",
        b"bullet" => "•",
        b"lquote" => "‘",
        b"rquote" => "’",
        b"ldblquote" => "“",
        b"rdblquote" => "”",
        _ => return None,
    })
}

pub(super) fn destination(word: &[u8]) -> Option<Destination> {
    Some(match word {
        b"fonttbl" => Destination::FontTable,
        b"footnote" => Destination::Footnote,
        b"annotation" => Destination::Comment,
        b"atnauthor" => Destination::Author,
        b"fldinst" => Destination::FieldInstruction,
        b"listtext" | b"pntext" => Destination::ListLabel,
        // These are marked as optional, but hold text or pictures.
        b"shppict" | b"shpinst" | b"shptxt" => Destination::Body,
        b"colortbl" | b"stylesheet" | b"info" | b"pict" | b"nonshppict" | b"NeXTGraphic"
        | b"sp" | b"shprslt" | b"mmath" | b"listtable" | b"listoverridetable" | b"revtbl"
        | b"xe" | b"tc" | b"nesttableprops" => Destination::Ignored,
        _ => return None,
    })
}
