//! Paints a page's pictures into one image, upright as the page shows them. Scanners cut a page
//! into strips, or into layers of ink over a background, and none of those can be read alone.

use std::io::Cursor;

use hayro_interpret::{
    Image, ImageData, LumaData, Paint,
    hayro_syntax::{
        Filter,
        object::{Array, Name, Stream},
    },
    kurbo::{Affine, Point, Rect},
};
use image::{DynamicImage, GrayImage, ImageFormat, Rgb, RgbImage};

/// The longest edge of the image, in pixels. Models are not sent larger ones.
const MAX_EDGE: f64 = 2_000.0;
const UNIT_SQUARE: Rect = Rect::new(0.0, 0.0, 1.0, 1.0);

/// Where a picture is on its page.
pub(super) struct PicturePlacement {
    pub area: Rect,
    pixels_per_point: f64,
}

impl PicturePlacement {
    /// `to_page` maps the picture's pixels to the page.
    pub fn new(picture: &Image, to_page: Affine) -> Self {
        let pixels = Rect::new(0.0, 0.0, picture.width().into(), picture.height().into());
        // A mask may be sharper than the picture that it belongs to.
        let has_mask = matches!(picture, Image::Raster(raster) if is_masked(raster.stream()));
        let pixels_per_point =
            if has_mask { f64::INFINITY } else { to_page.determinant().abs().sqrt().recip() };
        Self { area: to_page.transform_rect_bbox(pixels), pixels_per_point }
    }
}

pub(super) struct Canvas {
    pixels: RgbImage,
    from_page: Affine,
    has_one_picture: bool,
    /// The page's only picture, if it can be passed on without being decoded.
    jpeg: Option<Vec<u8>>,
    has_failed: bool,
}

impl Canvas {
    /// Returns a white canvas that covers the pictures, and is as sharp as the sharpest of them.
    pub fn covering(pictures: &[PicturePlacement]) -> Option<Self> {
        let area = pictures.iter().map(|picture| picture.area).reduce(|a, b| a.union(b))?;
        let sharpest = pictures.iter().map(|picture| picture.pixels_per_point).reduce(f64::max)?;
        let scale = sharpest.min(MAX_EDGE / area.size().max_side());
        let [width, height] =
            [area.width(), area.height()].map(|side| (side * scale).round() as u32);
        Some(Self {
            pixels: RgbImage::from_pixel(width.max(1), height.max(1), Rgb([255; 3])),
            from_page: Affine::scale_non_uniform(scale, -scale)
                * Affine::translate((-area.x0, -area.y1)),
            has_one_picture: pictures.len() == 1,
            jpeg: None,
            has_failed: false,
        })
    }

    /// Paints a picture. `to_page` maps its pixels to the page.
    pub fn paint(&mut self, picture: &Image, to_page: Affine) {
        let size = Affine::scale_non_uniform(picture.width().into(), picture.height().into());
        let placement = self.from_page * to_page * size;
        let [right_x, right_y, _, down_y, ..] = placement.as_coeffs();
        let is_upright = right_x > right_y.abs() && down_y > 0.0;
        let mut layer = None;
        match picture {
            Image::Raster(raster) => {
                if self.has_one_picture && is_upright && is_plain_jpeg(raster.stream()) {
                    self.jpeg = Some(raster.stream().raw_data().into_owned());
                    return;
                }
                raster.with_rgba(|data, mask| layer = colours(data).zip(Some(mask)), None);
            }
            Image::Stencil(stencil) => {
                stencil.with_stencil(|mask, paint| layer = Some((ink(paint), Some(mask))), None);
            }
        }
        match layer {
            Some((colours, mask)) => self.blend(colours, mask.and_then(grey), placement),
            None => self.has_failed = true,
        }
    }

    /// `placement` maps the unit square to the part of the canvas that the picture covers.
    fn blend(&mut self, colours: DynamicImage, mask: Option<DynamicImage>, placement: Affine) {
        // Shrinking first averages the pixels, which keeps thin strokes from vanishing.
        let [right_x, right_y, down_x, down_y, ..] = placement.as_coeffs();
        let width = (right_x.hypot(right_y).round() as u32).max(1);
        let height = (down_x.hypot(down_y).round() as u32).max(1);
        let shrunk = |image: DynamicImage| {
            let is_larger = image.width() > width && image.height() > height;
            if is_larger { image.thumbnail_exact(width, height) } else { image }
        };
        let colours = shrunk(colours).into_rgb8();
        let mask = mask.map(|mask| shrunk(mask).into_luma8());

        let to_picture = placement.inverse();
        let area = placement.transform_rect_bbox(UNIT_SQUARE).expand();
        for y in area.y0 as u32..self.pixels.height().min(area.y1 as u32) {
            for x in area.x0 as u32..self.pixels.width().min(area.x1 as u32) {
                let point = to_picture * Point::new(f64::from(x) + 0.5, f64::from(y) + 0.5);
                if !UNIT_SQUARE.contains(point) {
                    continue;
                }
                let position = |(width, height): (u32, u32)| {
                    let column = (point.x * f64::from(width)) as u32;
                    let row = (point.y * f64::from(height)) as u32;
                    (column.min(width - 1), row.min(height - 1))
                };
                let colour = colours[position(colours.dimensions())];
                let opacity =
                    mask.as_ref().map_or(255, |mask| mask[position(mask.dimensions())][0]);
                let opacity = u16::from(opacity);
                for (below, above) in self.pixels[(x, y)].0.iter_mut().zip(colour.0) {
                    let mixed = u16::from(above) * opacity + u16::from(*below) * (255 - opacity);
                    *below = (mixed / 255) as u8;
                }
            }
        }
    }

    /// Returns a JPEG or PNG file, or `None` if any picture could not be decoded.
    pub fn into_file(self) -> Option<Vec<u8>> {
        if self.has_failed || self.jpeg.is_some() {
            return self.jpeg;
        }
        let mut png = Vec::new();
        self.pixels.write_to(&mut Cursor::new(&mut png), ImageFormat::Png).ok()?;
        Some(png)
    }
}

fn colours(data: ImageData) -> Option<DynamicImage> {
    match data {
        ImageData::Rgb(rgb) => Some(RgbImage::from_raw(rgb.width, rgb.height, rgb.data)?.into()),
        ImageData::Luma(luma) => grey(luma),
    }
}

fn grey(luma: LumaData) -> Option<DynamicImage> {
    Some(GrayImage::from_raw(luma.width, luma.height, luma.data)?.into())
}

/// Returns one pixel in the colour that a stencil is painted with. A pattern is taken as black.
fn ink(paint: &Paint) -> DynamicImage {
    let [red, green, blue, _] = match paint {
        Paint::Color(colour) => colour.to_rgba().to_rgba8(),
        Paint::Pattern(_) => [0; 4],
    };
    RgbImage::from_pixel(1, 1, Rgb([red, green, blue])).into()
}

fn is_masked(stream: &Stream) -> bool {
    stream.dict().contains_key("Mask") || stream.dict().contains_key("SMask")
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
        && !entries.contains_key("Decode")
        && !is_masked(stream)
}
