//! Runs a page's drawing instructions, and records the text, lines and pictures in the order in
//! which they are drawn.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps,
    InterpreterCache, InterpreterSettings, InterpreterWarning, RenderContent, SoftMask,
    TransformExt,
    font::GlyphRun,
    hayro_syntax::{object::Dict, page::Page},
    interpret_page,
    kurbo::{BezPath, Line, Point, Rect},
};

use super::{
    annotations,
    glyphs::{self, Glyph},
    pictures::{Canvas, PicturePlacement},
    rules,
};

/// What a page or its annotations draw. Positions are those on the page as it is displayed.
#[derive(Default)]
pub(super) struct Recording {
    pub glyphs: Vec<Glyph>,
    /// The index in `glyphs` at which each outermost clipping path starts. In a recording of
    /// annotations, each annotation has one such path.
    pub clip_starts: Vec<usize>,
    pub lines: Vec<Line>,
    pub path_count: usize,
    pub page_area: f64,
    pub pictures: Vec<PicturePlacement>,
    /// The canvas that was given to [`record`], with the pictures painted on it.
    pub canvas: Option<Canvas>,
    pub has_text_off_the_page: bool,
    pub has_unreadable_font: bool,
}

/// Records `part` of a page. Pictures are decoded only if there is a `canvas` to paint them on,
/// because decoding is slow.
pub(super) fn record<'a>(
    page: &Page<'a>,
    cache: &InterpreterCache<'a>,
    part: RenderContent,
    canvas: Option<Canvas>,
) -> Recording {
    let has_unreadable_font = Arc::new(AtomicBool::new(false));
    let font_flag = Arc::clone(&has_unreadable_font);
    let settings = InterpreterSettings {
        render_content: part,
        warning_sink: Arc::new(move |warning| {
            if matches!(warning, InterpreterWarning::UnsupportedFont) {
                font_flag.store(true, Ordering::Relaxed);
            }
        }),
        ..InterpreterSettings::default()
    };
    let (width, height) = page.render_dimensions();
    let bounds = Rect::new(0.0, 0.0, width.into(), height.into());
    let to_page = page.initial_transform(false).to_kurbo();
    let mut context = Context::new(to_page, bounds, cache, page.xref(), settings);
    let recording = Recording { canvas, page_area: bounds.area(), ..Recording::default() };
    let mut recorder = Recorder { recording, bounds, ..Recorder::default() };
    interpret_page(page, &mut context, &mut recorder);
    let mut recording = recorder.recording;
    recording.has_unreadable_font =
        glyphs::guess_unnamed(&mut recording.glyphs) || has_unreadable_font.load(Ordering::Relaxed);
    recording
}

#[derive(Default)]
struct Recorder {
    recording: Recording,
    bounds: Rect,
    clip_depth: usize,
    /// For each open marked section, the index of its first glyph and the text that the file gives
    /// for its glyphs, if any.
    marked_sections: Vec<(usize, Option<String>)>,
    /// Where each piece of text has been drawn so far.
    drawn_at: HashMap<String, Vec<Point>>,
}

impl Recorder {
    /// Returns whether the same text was already drawn at almost the same place, which is how
    /// outlines, shadows and imitation bold are made.
    fn is_repeat(&mut self, glyphs: &[Glyph]) -> bool {
        let Some(first) = glyphs.first() else { return false };
        let text = glyphs.iter().map(|glyph| &*glyph.text).collect();
        let position = Point::new(first.x.low, first.baseline);
        let earlier = self.drawn_at.entry(text).or_default();
        let width: f64 = glyphs.iter().map(|glyph| glyph.x.length()).sum();
        let max_offset = f64::min(0.25 * first.size, 0.5 * width);
        let is_repeat = earlier.iter().any(|other| other.distance(position) < max_offset);
        earlier.push(position);
        is_repeat
    }
}

impl<'a> Device<'a> for Recorder {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, _: &DrawMode) {
        let glyphs = glyphs::from_run(run, props.transform);
        if self.is_repeat(&glyphs) {
            return;
        }
        let is_on_page = |glyph: &Glyph| {
            self.bounds.inflate(glyph.size, glyph.size).contains(glyph.centre_on_page())
        };
        if glyphs.iter().any(is_on_page) {
            self.recording.glyphs.extend(glyphs);
        } else if glyphs.iter().any(|glyph| glyph.text != " ") {
            self.recording.has_text_off_the_page = true;
        }
    }

    fn draw_path(&mut self, path: &BezPath, props: DrawProps<'a>, mode: &DrawMode) {
        self.recording.path_count += 1;
        let is_stroked = !matches!(mode, DrawMode::Fill(_));
        self.recording.lines.extend(rules::straight_lines(&(props.transform * path), is_stroked));
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        let mut placement = PicturePlacement::new(&image, props.transform);
        placement.area = placement.area.intersect(self.bounds);
        if placement.area.area() > 0.0 {
            self.recording.pictures.push(placement);
            if let Some(canvas) = &mut self.recording.canvas {
                canvas.paint(&image, props.transform);
            }
        }
    }

    fn begin_marked_content(&mut self, _: &[u8], properties: Option<&Dict<'_>>) {
        let text = properties.and_then(|entries| annotations::text(&entries.get("ActualText")?));
        self.marked_sections.push((self.recording.glyphs.len(), text));
    }

    fn end_marked_content(&mut self) {
        let Some((start, Some(text))) = self.marked_sections.pop() else { return };
        let text = glyphs::plain_text(&text);
        // An empty replacement would drop text that the page shows.
        if text.trim().is_empty() || start >= self.recording.glyphs.len() {
            return;
        }
        let rest = self.recording.glyphs.split_off(start + 1);
        let first = &mut self.recording.glyphs[start];
        first.text = text;
        for glyph in rest {
            if (glyph.baseline - first.baseline).abs() < 0.5 * first.size {
                first.x = first.x.union(glyph.x);
            }
        }
    }

    fn push_clip_path(&mut self, _: &ClipPath) {
        if self.clip_depth == 0 {
            self.recording.clip_starts.push(self.recording.glyphs.len());
        }
        self.clip_depth += 1;
    }

    fn pop_clip(&mut self) {
        self.clip_depth = self.clip_depth.saturating_sub(1);
    }

    // Transparency does not change what a page says.
    fn push_transparency_group(
        &mut self,
        _: f32,
        _: Option<SoftMask<'a>>,
        _: BlendMode,
        _: bool,
        _: bool,
    ) {
    }

    fn pop_transparency_group(&mut self) {}
}
