//! Reads e-mails with their attachments, and web pages saved in the same MIME format (MHTML). This
//! code runs in the helper process that isolates file parsers from the main program.

use std::borrow::Cow;

use mail_parser::{
    Address, Encoding as TransferEncoding, Message, MessageParser, MessagePart, MimeHeaders,
    decoders::charsets::map::charset_decoder, parsers::MessageStream,
};
use protocol::ConfiguredLimits;

use crate::{
    content::{ExtractedContent, RefusalReason, Result},
    format::FileFormat,
    image,
    plain::DecodedText,
    web,
};

/// The maximum depth to which forwarded messages may be nested.
const MAX_FORWARDS: usize = 10;

/// Whether the bytes start with the headers of a MIME message.
pub(crate) fn is_mime(bytes: &[u8]) -> bool {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(32_000)]).to_lowercase();
    let headers: Vec<_> = start.lines().take_while(|line| !line.is_empty()).collect();
    let is_header = |line: &&str| {
        line.starts_with([' ', '\t'])
            || line.split_once(':').is_some_and(|(name, _)| !name.contains(' '))
    };
    let has = |name| headers.iter().any(|line| line.starts_with(name));
    headers.iter().all(is_header) && has("from:") && has("mime-version:")
}

pub(crate) fn read(bytes: &[u8], limits: &ConfiguredLimits) -> Result<ExtractedContent> {
    if bytes.contains(&b'\n') {
        return read_nested(bytes, limits, 0);
    }
    // Old Mac programs end lines with a carriage return alone, which the parser does not split at.
    let lines: Vec<_> = bytes.split(|byte| *byte == b'\r').collect();
    read_nested(&lines.join(&b'\n'), limits, 0)
}

fn read_nested(bytes: &[u8], limits: &ConfiguredLimits, depth: usize) -> Result<ExtractedContent> {
    if depth > MAX_FORWARDS {
        return Err("is forwarded more than 10 levels deep.".into());
    }
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start();
    let message = MessageParser::default().parse(bytes);
    let message = message.filter(|message| {
        message.from().is_some() || message.subject().is_some() || message.content_type().is_some()
    });
    let message = message.ok_or("is not an e-mail: it has no headers. Read it as source.")?;
    if message.is_content_type("multipart", "related") && message.to().is_none() {
        let page = message.html_part(0).filter(|part| part.content_location().is_some());
        if let Some(page) = page {
            let body = part_bytes(bytes, page);
            let decoded = DecodedText::new(&body, charset(page));
            let mut content = web::read_page(&decoded.text, limits.file_bytes)?;
            content.unread.extend(decoded.note);
            return Ok(content);
        }
    }

    let mut content = ExtractedContent::new(headers(&message) + "\n");
    // The HTML body is preferred, because the plain text body loses tables, links and struck-out
    // text.
    for part in message.html_bodies().filter(|part| part.is_text()) {
        let body = part_bytes(bytes, part);
        let DecodedText { text, note } = DecodedText::new(&body, charset(part));
        content.unread.extend(note);
        if part.is_text_html() {
            content.text += &web::full_text(&text, limits.file_bytes)?.text;
        } else {
            content.text += &format!("{}\n", text.replace("\r\n", "\n").trim_end());
        }
    }
    for (part, number) in message.attachments().zip(1..) {
        append_attachment(&mut content, part, &part_bytes(bytes, part), number, limits, depth);
        if content.text.len() > limits.file_bytes {
            return Err(RefusalReason::TooLong);
        }
    }
    if message.parts.iter().any(|part| part.is_encoding_problem) {
        content.unread.push("Part of the message is damaged or cut short.".to_owned());
    }
    Ok(content)
}

/// Returns a part's bytes with only their transfer encoding undone. The parser's own text cannot be
/// used, because it takes a part that names no charset for UTF-8 and replaces every other byte.
fn part_bytes<'a>(message: &'a [u8], part: &'a MessagePart) -> Cow<'a, [u8]> {
    let body = message.get(part.offset_body as usize..part.offset_end as usize);
    // The parser also knows a few charsets that browsers do not, such as UTF-7.
    let is_already_decoded = charset(part).map(str::as_bytes).is_some_and(|label| {
        encoding_rs::Encoding::for_label(label).is_none() && charset_decoder(label).is_some()
    });
    let Some(body) = body.filter(|_| part.is_text() && !is_already_decoded) else {
        return part.contents().into();
    };
    match part.encoding {
        TransferEncoding::None => body.into(),
        TransferEncoding::Base64 => MessageStream::new(body).decode_base64_mime(b"").1,
        TransferEncoding::QuotedPrintable => {
            MessageStream::new(body).decode_quoted_printable_mime(b"").1
        }
    }
}

fn charset<'a>(part: &'a MessagePart) -> Option<&'a str> {
    part.content_type()?.attribute("charset")
}

fn headers(message: &Message) -> String {
    let people = |address: Option<&Address>| {
        let people = address?.iter().map(|person| match (person.name(), person.address()) {
            (Some(name), Some(address)) => format!("{name} <{address}>"),
            (name, address) => name.or(address).unwrap_or_default().to_owned(),
        });
        Some(people.collect::<Vec<_>>().join(", "))
    };
    let headers = [
        ("From", people(message.from())),
        ("To", people(message.to())),
        ("Cc", people(message.cc())),
        ("Date", message.date().map(|date| date.to_rfc822())),
        ("Subject", message.subject().map(str::to_owned)),
    ];
    headers.into_iter().filter_map(|(name, value)| Some(format!("{name}: {}\n", value?))).collect()
}

fn append_attachment(
    content: &mut ExtractedContent,
    part: &MessagePart,
    bytes: &[u8],
    number: usize,
    limits: &ConfiguredLimits,
    depth: usize,
) {
    let name = part.attachment_name().or(part.message().and_then(Message::subject));
    let name = name.map_or(format!("number {number}"), |name| protocol::text::headline(name, 100));
    let read = match FileFormat::detect(&name, bytes) {
        format if format == FileFormat::Email || part.is_message() => {
            read_nested(bytes, limits, depth + 1)
        }
        format if format.takes_charset() && charset(part).is_some() => {
            let decoded = DecodedText::new(bytes, charset(part));
            format.read(&name, decoded.text.as_bytes(), limits).map(|mut attachment| {
                attachment.unread.extend(decoded.note);
                attachment
            })
        }
        format => format.read(&name, bytes, limits),
    };
    let attachment = match read {
        Ok(attachment) => attachment,
        Err(problem) => {
            let problem = crate::UnreadableFileError::new(&name, problem, limits).problem;
            content.unread.push(format!("The attachment {name} was not read: it {problem}"));
            return;
        }
    };

    content.text += &format!("\n[Attachment: {name}]\n{}\n", attachment.text.trim_end());
    let notes = attachment.unread.iter().map(|note| format!("In the attachment {name}: {note}"));
    content.unread.extend(notes);
    for mut picture in attachment.images {
        if picture.label != name {
            picture.label = format!("{name}, {}", picture.label);
        }
        if content.images.len() < limits.images {
            content.images.push(picture);
        } else {
            content.unread.push(image::over_limit_note(&picture.label, limits));
        }
    }
}
