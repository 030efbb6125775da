//! Intervals and directions on a page. Lengths are in points, and y increases upwards.

use hayro_interpret::kurbo::{Affine, Vec2};

/// An interval along one axis.
#[derive(Default, Clone, Copy)]
pub(super) struct AxisInterval {
    pub low: f64,
    pub high: f64,
}

impl AxisInterval {
    pub fn between(a: f64, b: f64) -> Self {
        Self { low: a.min(b), high: a.max(b) }
    }

    pub fn length(self) -> f64 {
        self.high - self.low
    }

    pub fn middle(self) -> f64 {
        self.low.midpoint(self.high)
    }

    pub fn reaches(self, point: f64, tolerance: f64) -> bool {
        self.low - tolerance <= point && point <= self.high + tolerance
    }

    /// Returns the distance between two intervals, which is negative if they overlap.
    pub fn gap(self, other: Self) -> f64 {
        self.low.max(other.low) - self.high.min(other.high)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.low < other.high && other.low < self.high
    }

    pub fn union(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }
}

/// The direction in which a line of text runs, in degrees anticlockwise from left-to-right.
///
/// Text is measured in coordinates that are turned with it, so the code that finds lines and tables
/// can treat all text as upright.
#[derive(Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct TextDirection(i32);

impl TextDirection {
    /// Returns the direction of `vector`. A direction close to an axis is taken as that axis,
    /// because OCR follows the slant of each scanned word.
    pub fn of(vector: Vec2) -> Self {
        let degrees = vector.angle().to_degrees();
        let axis = (degrees / 90.0).round() * 90.0;
        let degrees = if (degrees - axis).abs() < 5.0 { axis } else { degrees };
        Self((degrees.round() as i32).rem_euclid(360))
    }

    pub fn turned_clockwise(self) -> Self {
        Self((self.0 + 270) % 360)
    }

    pub fn is_along_an_axis(self) -> bool {
        self.0 % 90 == 0
    }

    /// Returns the rotation from the page's coordinates to those in which this text is upright.
    pub fn upright(self) -> Affine {
        Affine::rotate(-f64::from(self.0).to_radians())
    }
}
