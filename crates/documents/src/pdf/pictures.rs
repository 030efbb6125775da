//! Converts a picture in a PDF to an image file that is upright as the page shows it.

use std::io::Cursor;

use hayro_interpret::{
    Image, ImageData, LumaData,
    hayro_syntax::{
        Filter,
        object::{Array, Name, Stream},
    },
    kurbo::Affine,
};
use image::{
    DynamicImage, GrayImage, ImageFormat, RgbImage, imageops::FilterType, metadata::Orientation,
};

/// Returns a JPEG or PNG file, or `None` if the picture cannot be decoded. `to_page` maps the
/// picture's pixels to the page.
pub(super) fn encode(picture: &Image, to_page: Affine) -> Option<Vec<u8>> {
    let orientation = orientation(to_page);
    let mut decoded = None;
    match picture {
        Image::Raster(raster) => {
            if orientation == Orientation::NoTransforms && is_plain_jpeg(raster.stream()) {
                return Some(raster.stream().raw_data().into_owned());
            }
            raster.with_rgba(|colours, opacity| decoded = on_white(colours, opacity), None);
        }
        Image::Stencil(stencil) => {
            stencil.with_stencil(|ink, _| decoded = black_on_white(ink), None)
        }
    }
    let mut decoded = decoded?;
    decoded.apply_orientation(orientation);
    let mut png = Vec::new();
    decoded.write_to(Cursor::new(&mut png), ImageFormat::Png).ok()?;
    Some(png)
}

fn orientation(to_page: Affine) -> Orientation {
    // These are the steps on the page for one pixel to the right and for one pixel down.
    let [right_x, right_y, down_x, down_y, ..] = to_page.as_coeffs();
    if right_x.abs() >= right_y.abs() {
        match (right_x > 0.0, down_y < 0.0) {
            (true, true) => Orientation::NoTransforms,
            (true, false) => Orientation::FlipVertical,
            (false, true) => Orientation::FlipHorizontal,
            (false, false) => Orientation::Rotate180,
        }
    } else {
        match (right_y < 0.0, down_x < 0.0) {
            (true, true) => Orientation::Rotate90,
            (true, false) => Orientation::Rotate90FlipH,
            (false, true) => Orientation::Rotate270FlipH,
            (false, false) => Orientation::Rotate270,
        }
    }
}

/// Returns whether a picture is a JPEG file that looks the same outside the PDF.
fn is_plain_jpeg(stream: &Stream) -> bool {
    let entries = stream.dict();
    let profile = entries
        .get::<Array>("ColorSpace")
        .and_then(|space| space.flex_iter().next::<(Name, Stream)>()?.1.dict().get::<u8>("N"));
    let is_grey_or_rgb = matches!(profile, Some(1 | 3))
        || matches!(
            entries.get::<Name>("ColorSpace").as_deref(),
            Some(b"DeviceGray" | b"DeviceRGB")
        );
    stream.filters()[..] == [Filter::DctDecode]
        && is_grey_or_rgb
        && !["Decode", "Mask", "SMask"].iter().any(|key| entries.contains_key(key))
}

fn black_on_white(ink: LumaData) -> Option<DynamicImage> {
    let mut image = DynamicImage::from(GrayImage::from_raw(ink.width, ink.height, ink.data)?);
    image.invert();
    Some(image)
}

fn on_white(colours: ImageData, opacity: Option<LumaData>) -> Option<DynamicImage> {
    let image: DynamicImage = match colours {
        ImageData::Rgb(rgb) => RgbImage::from_raw(rgb.width, rgb.height, rgb.data)?.into(),
        ImageData::Luma(grey) => GrayImage::from_raw(grey.width, grey.height, grey.data)?.into(),
    };
    let Some(opacity) = opacity else { return Some(image) };
    // A compressed scan keeps the shapes of its letters in the mask, at a higher resolution than
    // their colours.
    let mut image =
        image.resize_exact(opacity.width, opacity.height, FilterType::Nearest).into_rgb8();
    for (pixel, alpha) in image.pixels_mut().zip(opacity.data) {
        pixel.0 =
            pixel.0.map(|value| 255 - (u16::from(255 - value) * u16::from(alpha) / 255) as u8);
    }
    Some(image.into())
}
