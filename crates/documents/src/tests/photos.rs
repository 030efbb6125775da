use base64::{Engine as _, prelude::BASE64_STANDARD};
use image::{
    GenericImageView, ImageEncoder, Rgb, RgbImage,
    codecs::{jpeg::JpegEncoder, png::PngEncoder, webp::WebPEncoder},
};

use super::{data, document};

const PLACE: &[u8] = b"Kilkenny";

/// Returns big-endian Exif data that says to turn the picture clockwise, and has a GPS directory
/// which names [`PLACE`].
fn exif() -> Vec<u8> {
    [
        &b"MM\0*\0\0\0\x08\0\x02"[..],
        b"\x01\x12\0\x03\0\0\0\x01\0\x06\0\0",
        b"\x88\x25\0\x04\0\0\0\x01\0\0\0\x26\0\0\0\0",
        b"\0\x01\0\x1c\0\x07\0\0\0\x08\0\0\0\x38\0\0\0\0",
        PLACE,
    ]
    .concat()
}

/// Encodes a photo that is stored on its side, with its red top at the left.
fn encode_photo(mut encoder: impl ImageEncoder, width: u32) {
    let colour = |x| Rgb(if x < width / 2 { [255, 0, 0] } else { [0, 0, 255] });
    let photo = RgbImage::from_fn(width, 32, |x, _| colour(x));
    encoder.set_exif_metadata(exif()).unwrap();
    encoder.write_image(&photo, width, 32, image::ExtendedColorType::Rgb8).unwrap();
}

fn photos(width: u32) -> [Vec<u8>; 3] {
    let [mut jpeg, mut png, mut webp] = Default::default();
    encode_photo(JpegEncoder::new(&mut jpeg), width);
    encode_photo(PngEncoder::new(&mut png), width);
    encode_photo(WebPEncoder::new_lossless(&mut webp), width);
    [jpeg, png, webp]
}

fn sent(photo: &[u8]) -> Vec<u8> {
    BASE64_STANDARD.decode(&document("photo", photo).images[0].base64).unwrap()
}

fn has_place(bytes: &[u8]) -> bool {
    bytes.windows(PLACE.len()).any(|window| window == PLACE)
}

#[test]
fn a_sideways_photo_is_turned_upright() {
    for photo in photos(64).into_iter().chain([data("sideways.jpg")]) {
        let upright = image::load_from_memory(&sent(&photo)).unwrap();
        assert_eq!(upright.dimensions(), (32, 64));
        let is_red = |y| matches!(upright.get_pixel(16, y).0, [200..=255, _, 0..=50, _]);
        assert_eq!([2, 56].map(is_red), [true, false]);
    }
}

#[test]
fn a_photo_loses_its_location() {
    for photo in photos(64) {
        assert!(has_place(&photo));
        assert!(!has_place(&sent(&photo)));
    }
}

#[test]
fn a_large_photo_is_scaled_to_fit() {
    for photo in photos(4_000) {
        assert_eq!(image::load_from_memory(&sent(&photo)).unwrap().dimensions(), (16, 2_000));
    }
}

#[test]
fn a_location_after_the_pixels_of_a_png_is_removed() {
    let [_, mut png, _] = photos(64);
    let start = png.windows(4).position(|window| window == b"eXIf").unwrap() - 4;
    let chunk: Vec<_> = png.drain(start..start + exif().len() + 12).collect();
    let last_chunk = png.len() - 12;
    png.splice(last_chunk..last_chunk, chunk);
    assert!(!has_place(&sent(&png)));
}
