//! Maps are what convolutions take and give: [height, width, channels]. This file has their size,
//! and a view of them inside a border of zeros.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extent {
    pub height: usize,
    pub width: usize,
    pub channels: usize,
}

impl Extent {
    pub fn pixels(self) -> usize {
        self.height * self.width
    }

    pub fn values(self) -> usize {
        self.pixels() * self.channels
    }
}

/// Places count from the corner of the border, and the zeros go on past its far sides.
#[derive(Clone, Copy)]
pub struct Bordered<'a> {
    pub values: &'a [f32],
    pub inner: Extent,
    pub border: usize,
}

impl<'a> Bordered<'a> {
    pub fn width(self) -> usize {
        self.inner.width + 2 * self.border
    }

    /// What lies inside the border on the line `y`, which may be nothing.
    #[inline(always)]
    pub fn line(self, y: usize) -> &'a [f32] {
        let (y, len) = (y.wrapping_sub(self.border), self.inner.width * self.inner.channels);
        if y < self.inner.height { &self.values[y * len..][..len] } else { &[] }
    }

    /// A pixel's channels, or nothing in the border.
    #[inline(always)]
    pub fn pixel(self, y: usize, x: usize) -> &'a [f32] {
        let (x, Extent { width, channels, .. }) = (x.wrapping_sub(self.border), self.inner);
        let from = x.min(width) * channels;
        self.line(y).get(from..from + channels).unwrap_or_default()
    }
}
