//! Converts an image so that every provider accepts it: upright, small enough and without metadata.

use std::io::Cursor;

use image::{
    DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, ImageResult, RgbImage,
    codecs::jpeg::JpegEncoder,
};

use crate::content::{RefusalReason, Result};

/// The longest edge, in pixels. Anthropic refuses a longer edge in a request with many images, and
/// other providers scale images down to about this size.
const MAX_EDGE: u32 = 2_000;
/// Twenty images of this size, in base64, fit in the 20 MB that Gemini takes in one request.
const MAX_BYTES: usize = 700_000;
const JPEG_QUALITY: u8 = 85;

fn decoder(bytes: &[u8]) -> ImageResult<impl ImageDecoder> {
    ImageReader::new(Cursor::new(bytes)).with_guessed_format()?.into_decoder()
}

/// Returns whether the image can be sent unchanged. Only its headers are decoded.
pub(crate) fn fits(bytes: &[u8]) -> bool {
    let inspect = || {
        let mut decoder = decoder(bytes)?;
        let (width, height) = decoder.dimensions();
        // Metadata may hold a rotation, which providers ignore, and the location where a photo was
        // taken.
        let has_metadata = decoder.exif_metadata()?.is_some() || decoder.xmp_metadata()?.is_some();
        ImageResult::Ok(width.max(height) <= MAX_EDGE && !has_metadata)
    };
    bytes.len() <= MAX_BYTES && inspect().unwrap_or(false)
}

/// Returns a PNG or JPEG file for which [`fits`] is true. Scaling may take seconds and hundreds of
/// megabytes of memory.
pub(crate) fn scale(bytes: &[u8]) -> Result<Vec<u8>> {
    encode_to_fit(bytes).map_err(|error| match error {
        ImageError::Limits(_) => "has too many pixels. Save it at a smaller size.".into(),
        _ => RefusalReason::Damaged,
    })
}

fn encode_to_fit(bytes: &[u8]) -> ImageResult<Vec<u8>> {
    let mut decoder = decoder(bytes)?;
    image::Limits::default().reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let original = DynamicImage::from_decoder(decoder)?;
    let is_photo = image::guess_format(bytes)? == ImageFormat::Jpeg;
    let original_edge = original.width().max(original.height());
    let mut edge = original_edge.min(MAX_EDGE);
    loop {
        let mut scaled =
            if edge < original_edge { original.thumbnail(edge, edge) } else { original.clone() };
        scaled.apply_orientation(orientation);
        // Text in a screenshot stays sharper as PNG.
        if !is_photo {
            let mut png = Vec::new();
            scaled.write_to(Cursor::new(&mut png), ImageFormat::Png)?;
            if png.len() <= MAX_BYTES {
                return Ok(png);
            }
        }
        let mut jpeg = Vec::new();
        JpegEncoder::new_with_quality(&mut jpeg, JPEG_QUALITY)
            .encode_image(&blend_onto_white(scaled))?;
        if jpeg.len() <= MAX_BYTES {
            return Ok(jpeg);
        }
        let factor = (MAX_BYTES as f64 / jpeg.len() as f64).sqrt() * 0.95;
        edge = (f64::from(edge) * factor) as u32;
    }
}

/// Blends an image onto a white background. JPEG has no transparency, and simply dropping the alpha
/// channel would put dark text on black.
fn blend_onto_white(image: DynamicImage) -> RgbImage {
    if !image.has_alpha() {
        return image.into_rgb8();
    }
    let image = image.into_rgba8();
    RgbImage::from_fn(image.width(), image.height(), |x, y| {
        let [red, green, blue, alpha] = image.get_pixel(x, y).0.map(u32::from);
        [red, green, blue].map(|value| ((value * alpha + 255 * (255 - alpha)) / 255) as u8).into()
    })
}

#[cfg(test)]
mod tests {
    use image::{GenericImageView, ImageEncoder, Rgb, RgbaImage};

    use super::*;

    fn png(image: impl Into<DynamicImage>) -> Vec<u8> {
        let mut bytes = Vec::new();
        image.into().write_to(Cursor::new(&mut bytes), ImageFormat::Png).unwrap();
        bytes
    }

    fn scaled(bytes: &[u8]) -> DynamicImage {
        assert!(!fits(bytes));
        let scaled = scale(bytes).unwrap();
        assert!(fits(&scaled));
        image::load_from_memory(&scaled).unwrap()
    }

    #[test]
    fn a_small_image_is_left_alone() {
        assert!(fits(&png(RgbImage::new(2_000, 10))));
    }

    #[test]
    fn a_wide_image_keeps_its_proportions() {
        assert_eq!(scaled(&png(RgbImage::new(4_000, 100))).dimensions(), (2_000, 50));
    }

    #[test]
    fn an_image_over_the_byte_limit_becomes_a_jpeg_with_a_white_background() {
        let mut state = 1_u32;
        let noise = RgbaImage::from_fn(700, 700, |x, _| {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            let [red, green, blue, _] = state.to_be_bytes();
            [red, green, blue, if x < 100 { 0 } else { 255 }].into()
        });
        assert_eq!(scaled(&png(noise)).get_pixel(10, 10).0, [255; 4]);
    }

    #[test]
    fn a_photo_is_turned_upright_and_loses_its_metadata() {
        let photo = RgbImage::from_fn(64, 32, |x, _| Rgb([if x < 32 { 0 } else { 255 }; 3]));
        // This big-endian Exif block has one entry, which says to rotate the picture clockwise.
        let exif = b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
        let mut bytes = Vec::new();
        let mut encoder = JpegEncoder::new(&mut bytes);
        encoder.set_exif_metadata(exif.to_vec()).unwrap();
        encoder.encode_image(&photo).unwrap();

        let upright = scaled(&bytes);
        assert_eq!(upright.dimensions(), (32, 64));
        assert_eq!([8, 56].map(|y| upright.get_pixel(16, y).0[0] > 128), [false, true]);
    }
}
