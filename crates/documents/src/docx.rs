//! Word documents: paragraphs, tables and notes, with tracked deletions left out.

use std::io::{BufReader, Cursor, Read};

use quick_xml::{Reader, escape::resolve_predefined_entity, events::Event};
use zip::ZipArchive;

/// A small archive can unpack to any size.
const XML_BYTES: u64 = 100_000_000;

/// Stops a little past `most_bytes`, so that the caller can tell that there was more.
pub(crate) fn text(bytes: &[u8], most_bytes: usize) -> Result<String, String> {
    let damaged = || "is a damaged docx file. Save it again.".to_owned();
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(|_| damaged())?;
    // Word on the web numbers the main part.
    let main = ["word/document.xml", "word/document2.xml"]
        .into_iter()
        .find(|name| archive.by_name(name).is_ok());
    let main =
        main.ok_or("is an archive but not a Word document. Export it as text, PDF or docx.")?;
    let mut text = String::new();
    // A section has one of each for odd, even and first pages.
    let margins = |kind: &str| [1, 2, 3].map(|number| format!("word/{kind}{number}.xml"));
    let body = [main, "word/footnotes.xml", "word/endnotes.xml"].map(str::to_owned);
    for name in [margins("header"), body, margins("footer")].concat() {
        if let Ok(part) = archive.by_name(&name) {
            if part.size() > XML_BYTES {
                return Err("is a docx file that unpacks to more than 100 MB.".to_owned());
            }
            read_part(part.take(XML_BYTES), &mut text, most_bytes).ok_or_else(damaged)?;
        }
    }
    Ok(text)
}

fn read_part(xml: impl Read, text: &mut String, most_bytes: usize) -> Option<()> {
    let mut reader = Reader::from_reader(BufReader::new(xml));
    let (mut buffer, mut skipped) = (Vec::new(), Vec::new());
    let (mut in_text, mut cells) = (false, 0u32);
    // Whether this run of text is a superscript, and whether the last one was.
    let (mut is_raised, mut was_raised) = (false, false);
    while text.len() <= most_bytes {
        buffer.clear();
        match reader.read_event_into(&mut buffer).ok()? {
            Event::Start(tag) => match tag.local_name().as_ref() {
                "t" => in_text = true,
                "tc" => cells += 1,
                // A text box is stored twice, text that was moved is stored where it was too, and
                // `tabs` holds the positions of tab stops.
                "Fallback" | "moveFrom" | "del" | "tabs" => {
                    reader.read_to_end_into(tag.name(), &mut skipped).ok()?;
                }
                "numPr" => text.push_str("- "),
                "r" => is_raised = false,
                "num" => text.push('('),
                "den" => text.push_str("/("),
                "sup" => text.push_str("^("),
                _ => {}
            },
            Event::Empty(tag) => match tag.local_name().as_ref() {
                "tab" => text.push('\t'),
                "br" | "cr" | "p" if cells == 0 => text.push('\n'),
                "br" | "cr" => text.push(' '),
                "noBreakHyphen" => text.push('-'),
                "vertAlign" => is_raised = tag.attributes_raw().contains("superscript"),
                _ => {}
            },
            Event::End(tag) => match tag.local_name().as_ref() {
                "t" => in_text = false,
                "num" | "den" | "sup" => text.push(')'),
                "p" if cells > 0 => text.push(' '),
                "p" | "tr" => text.push('\n'),
                "tc" => {
                    cells = cells.saturating_sub(1);
                    text.push_str("| ");
                }
                _ => {}
            },
            Event::Text(words) if in_text => {
                let is_figure = words.starts_with(|c: char| c.is_ascii_digit() || "-−".contains(c));
                text.extend((is_raised && !was_raised && is_figure).then_some('^'));
                text.push_str(&words);
                was_raised = is_raised;
            }
            Event::GeneralRef(name) if in_text => match name.resolve_char_ref().ok()? {
                Some(character) => text.push(character),
                None => text.push_str(resolve_predefined_entity(&name)?),
            },
            Event::Eof => break,
            _ => {}
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use protocol::Limits;

    fn docx(part: &str, body: &str) -> Vec<u8> {
        let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        archive.start_file(part, zip::write::SimpleFileOptions::default()).unwrap();
        write!(archive, "<w:document><w:body>{body}</w:body></w:document>").unwrap();
        archive.finish().unwrap().into_inner()
    }

    fn read(bytes: &[u8]) -> Result<String, String> {
        crate::read("dir/Plan.DOCX", bytes, &Limits::default())
            .map(|d| d.text)
            .map_err(|error| error.to_string())
    }

    #[test]
    fn paragraphs_and_tables_read_as_they_look() {
        let body = "<w:p><w:r><w:t>R&amp;</w:t></w:r><w:r><w:t>D caf&#233;</w:t><w:tab/></w:r>\
                    <w:del><w:r><w:delText>gone</w:delText></w:r></w:del><w:ins><w:r><w:t>new</w:t></w:r></w:ins></w:p>\
                    <w:tbl><w:tr><w:tc><w:p><w:r><w:t>a</w:t></w:r></w:p></w:tc>\
                    <w:tc><w:p><w:r><w:t>b</w:t></w:r></w:p></w:tc></w:tr></w:tbl>";
        assert_eq!(read(&docx("word/document.xml", body)).unwrap(), "R&D café\tnew\na | b |");
    }

    #[test]
    fn powers_and_fractions_keep_their_value() {
        let run = |text: &str| format!("<w:r><w:t>{text}</w:t></w:r>");
        let raised = |text: &str| {
            run(text).replace("<w:t>", r#"<w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>"#)
        };
        let fraction = format!("<m:f><m:num>{}</m:num><m:den>{}</m:den></m:f>", run("1"), run("2"));
        let body = [
            run("10"),
            raised("1"),
            raised("2"),
            run(" by the 1"),
            raised("st"),
            run(", or "),
            fraction,
        ]
        .concat();
        assert_eq!(
            read(&docx("word/document.xml", &body)).unwrap(),
            "10^12 by the 1st, or (1)/(2)"
        );
    }

    #[test]
    fn what_cannot_be_read_is_named_with_the_reason() {
        let long = format!("<w:p><w:r><w:t>{}</w:t></w:r></w:p>", "x".repeat(1_000_001));
        for (bytes, reason) in [
            (docx("xl/workbook.xml", ""), "not a Word document"),
            (docx("word/document.xml", ""), "has no text"),
            (docx("word/document.xml", "")[..40].to_vec(), "damaged"),
            (docx("word/document.xml", &long), "limit of 1 MB"),
        ] {
            let error = read(&bytes).unwrap_err();
            assert!(error.starts_with("dir/Plan.DOCX ") && error.contains(reason), "{error}");
        }
    }
}
