//! Validates the images in files and requests, and scales those that a provider would refuse.

use base64::{Engine as _, prelude::BASE64_STANDARD};
use protocol::ConfiguredLimits;

use crate::{
    UnreadableFileError,
    content::{ExtractedContent, RefusalReason, Result},
    format::FileFormat,
    helper, scaling,
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct ExtractedImage {
    /// The name shown for the image, such as "page 3" or the file's name.
    pub label: String,
    pub media_type: &'static str,
    pub bytes: Vec<u8>,
}

impl ExtractedImage {
    pub(crate) fn new(label: String, bytes: Vec<u8>) -> Option<Self> {
        Some(Self { label, media_type: media_type(&bytes)?, bytes })
    }

    /// Returns the image, scaled in a helper process if providers would not accept it as it is.
    pub(crate) fn scaled_to_fit(self, limits: &ConfiguredLimits) -> Result<Self> {
        if scaling::fits(&self.bytes) {
            return Ok(self);
        }
        let content = helper::read(&self.label, &self.bytes, FileFormat::ImageToScale, limits)?;
        content.images.into_iter().next().ok_or(RefusalReason::Damaged)
    }

    /// Converts the image to the base64 form that a request carries.
    pub(crate) fn encoded(self) -> protocol::Image {
        let media_type = self.media_type.to_owned();
        let base64 = BASE64_STANDARD.encode(self.bytes);
        protocol::Image { label: self.label, media_type, base64, digest: String::new() }
    }
}

/// Validates an image in a request, and scales it if models would not accept it. Returns its
/// detected media type and its bytes.
pub fn validate_image(
    image: &protocol::Image,
    limits: &ConfiguredLimits,
) -> Result<(&'static str, Vec<u8>), UnreadableFileError> {
    let decode_and_scale = || {
        let bytes = BASE64_STANDARD.decode(&image.base64).map_err(|_| "is not valid base64.")?;
        media_type(&bytes).ok_or("is not a PNG, JPEG, GIF or WebP image.")?;
        let scaled = validate(&image.label, bytes, limits)?.scaled_to_fit(limits)?;
        Ok((scaled.media_type, scaled.bytes))
    };
    let name = format!("The image {:?}", protocol::text::headline(&image.label, 80));
    decode_and_scale().map_err(|problem| UnreadableFileError::new(&name, problem, limits))
}

/// Prepares a stored image to be sent to models. An image that was stored at full size is scaled,
/// or is sent unchanged if scaling fails.
pub fn fit_stored_image(
    stored: protocol::Image,
    bytes: Vec<u8>,
    limits: &ConfiguredLimits,
) -> protocol::Image {
    let image = ExtractedImage::new(stored.label.clone(), bytes.clone());
    match image.and_then(|image| image.scaled_to_fit(limits).ok()) {
        Some(scaled) => protocol::Image { digest: stored.digest, ..scaled.encoded() },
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

pub(crate) fn read(
    name: &str,
    bytes: &[u8],
    limits: &ConfiguredLimits,
) -> Result<ExtractedContent> {
    Ok(ExtractedContent {
        images: vec![validate(name, bytes.to_vec(), limits)?],
        ..ExtractedContent::default()
    })
}

pub(crate) fn read_scaled(
    name: &str,
    bytes: &[u8],
    limits: &ConfiguredLimits,
) -> Result<ExtractedContent> {
    read(name, &scaling::scale(bytes)?, limits)
}

fn validate(name: &str, bytes: Vec<u8>, limits: &ConfiguredLimits) -> Result<ExtractedImage> {
    if bytes.len() > limits.image_bytes {
        return Err(crate::over_limit(limits.image_bytes, "for one image", "image_bytes"));
    }
    ExtractedImage::new(name.to_owned(), bytes).filter(is_complete).ok_or(RefusalReason::Damaged)
}

/// Returns whether an image file is complete. A provider would refuse a truncated image, but only
/// after the session had started.
fn is_complete(image: &ExtractedImage) -> bool {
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

/// Returns the note for an image that is left out because there are too many images.
pub(crate) fn over_limit_note(label: &str, limits: &ConfiguredLimits) -> String {
    format!("The image {label} is past the limit of {} images (limits.images).", limits.images)
}
