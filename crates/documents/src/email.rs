//! Reads e-mails with their attachments, and web pages saved in the same MIME format (MHTML). This
//! code runs in the helper process that isolates file parsers from the main program.

use mail_parser::{Address, Message, MessageParser, MessagePart, MimeHeaders};
use protocol::ConfiguredLimits;

use crate::{
    content::{ExtractedContent, RefusalReason, Result},
    format::FileFormat,
    image, web,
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
    read_nested(bytes, limits, 0)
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
            return web::article(page.text_contents().unwrap_or_default(), limits.context_bytes);
        }
    }

    let mut content = ExtractedContent::new(headers(&message) + "\n");
    // The HTML body is preferred, because the plain text body loses tables, links and struck-out
    // text.
    for part in message.html_bodies().filter(|part| part.is_text()) {
        let text = part.text_contents().unwrap_or_default();
        if part.is_text_html() {
            content.text += &web::full_text(text, limits.context_bytes)?.text;
        } else {
            content.text += &format!("{}\n", text.replace("\r\n", "\n").trim_end());
        }
    }
    for (part, number) in message.attachments().zip(1..) {
        append_attachment(&mut content, part, number, limits, depth);
        if content.text.len() > limits.context_bytes {
            return Err(RefusalReason::TooLong);
        }
    }
    if message.parts.iter().any(|part| part.is_encoding_problem) {
        content.unread.push("Part of the message is damaged or cut short.".to_owned());
    }
    Ok(content)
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
    number: usize,
    limits: &ConfiguredLimits,
    depth: usize,
) {
    let name = part.attachment_name().or(part.message().and_then(Message::subject));
    let name = name.map_or(format!("number {number}"), |name| protocol::text::headline(name, 100));
    let bytes = part.contents();
    let read = match FileFormat::detect(&name, bytes) {
        format if format == FileFormat::Email || part.is_message() => {
            read_nested(bytes, limits, depth + 1)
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
