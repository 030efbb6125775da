//! Images in files and requests. Each is checked, and scaled if a provider would refuse it.

use base64::{Engine as _, prelude::BASE64_STANDARD};
use protocol::Limits;

use crate::{
    Unreadable,
    content::{Content, Problem, Result},
    format::Format,
    helper, scaling,
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Image {
    /// "page 3", or the file's name.
    pub label: String,
    pub media_type: &'static str,
    pub bytes: Vec<u8>,
}

impl Image {
    pub(crate) fn new(label: String, bytes: Vec<u8>) -> Option<Self> {
        Some(Self { label, media_type: media_type(&bytes)?, bytes })
    }

    /// Scales the image if it needs that, in a process of its own.
    pub(crate) fn fitted(self, limits: &Limits) -> Result<Self> {
        if scaling::fits(&self.bytes) {
            return Ok(self);
        }
        let content = helper::read(&self.label, &self.bytes, Format::ImageToScale, limits)?;
        content.images.into_iter().next().ok_or(Problem::Damaged)
    }

    /// As a request carries it.
    pub(crate) fn encoded(self) -> protocol::Image {
        let media_type = self.media_type.to_owned();
        let base64 = BASE64_STANDARD.encode(self.bytes);
        protocol::Image { label: self.label, media_type, base64, digest: String::new() }
    }
}

/// The real media type and the bytes of an image in a request, scaled to what models take.
pub fn check_image(
    image: &protocol::Image,
    limits: &Limits,
) -> Result<(&'static str, Vec<u8>), Unreadable> {
    let check = || {
        let bytes = BASE64_STANDARD.decode(&image.base64).map_err(|_| "is not valid base64.")?;
        media_type(&bytes).ok_or("is not a PNG, JPEG, GIF or WebP image.")?;
        let fitted = checked(&image.label, bytes, limits)?.fitted(limits)?;
        Ok((fitted.media_type, fitted.bytes))
    };
    let name = format!("The image {:?}", protocol::text::headline(&image.label, 80));
    check().map_err(|problem| Unreadable::new(&name, problem, limits))
}

/// A stored image as it is sent to models. One that was stored at full size is scaled, if it can be.
pub fn fit_stored_image(
    stored: protocol::Image,
    bytes: Vec<u8>,
    limits: &Limits,
) -> protocol::Image {
    let image = Image::new(stored.label.clone(), bytes.clone());
    match image.and_then(|image| image.fitted(limits).ok()) {
        Some(fitted) => protocol::Image { digest: stored.digest, ..fitted.encoded() },
        None => protocol::Image { base64: BASE64_STANDARD.encode(bytes), ..stored },
    }
}

pub(crate) fn media_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xFF, 0xD8, 0xFF, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

pub(crate) fn read(name: &str, bytes: &[u8], limits: &Limits) -> Result<Content> {
    Ok(Content { images: vec![checked(name, bytes.to_vec(), limits)?], ..Content::default() })
}

pub(crate) fn read_scaled(name: &str, bytes: &[u8], limits: &Limits) -> Result<Content> {
    read(name, &scaling::scale(bytes)?, limits)
}

fn checked(name: &str, bytes: Vec<u8>, limits: &Limits) -> Result<Image> {
    if bytes.len() > limits.image_bytes {
        return Err(crate::over(limits.image_bytes, "for one image", "image_bytes"));
    }
    Image::new(name.to_owned(), bytes).filter(is_whole).ok_or(Problem::Damaged)
}

/// A provider would refuse an image that was cut short, but only once the session had started.
fn is_whole(image: &Image) -> bool {
    let bytes = &image.bytes;
    let has = |marker: &[u8]| bytes.windows(marker.len()).rev().any(|window| window == marker);
    match image.media_type {
        "image/png" => has(b"IEND"),
        "image/jpeg" => has(b"\xFF\xD9"),
        "image/gif" => has(b"\0;"),
        _ => bytes[4..].first_chunk().is_some_and(|size| {
            (u32::from_le_bytes(*size) as usize).saturating_add(8) <= bytes.len()
        }),
    }
}

/// The sentence for an image that there is no room for.
pub(crate) fn past_limit(label: &str, limits: &Limits) -> String {
    format!("The image {label} is past the limit of {} images (limits.images).", limits.images)
}
