//! The RTF control words that stand for a character, or that send a group's text to a destination
//! such as a footnote or a comment.

use super::RtfDestination;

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

pub(super) fn destination(word: &[u8]) -> Option<RtfDestination> {
    Some(match word {
        b"fonttbl" => RtfDestination::FontTable,
        b"footnote" => RtfDestination::Footnote,
        b"annotation" => RtfDestination::Comment,
        b"atnauthor" => RtfDestination::Author,
        b"fldinst" => RtfDestination::FieldInstruction,
        b"listtext" | b"pntext" => RtfDestination::ListLabel,
        // RTF marks these shape groups with `\*`, which lets a reader skip them, but they hold text
        // or pictures.
        b"shppict" | b"shpinst" | b"shptxt" => RtfDestination::Body,
        b"colortbl" | b"stylesheet" | b"info" | b"pict" | b"nonshppict" | b"NeXTGraphic"
        | b"sp" | b"shprslt" | b"mmath" | b"listtable" | b"listoverridetable" | b"revtbl"
        | b"xe" | b"tc" | b"nesttableprops" => RtfDestination::Ignored,
        _ => return None,
    })
}
