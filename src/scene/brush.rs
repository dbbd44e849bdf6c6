//! A brush draws ovals, polygons and lines on a canvas. It has a frame of reference that can be
//! moved, turned and scaled, so a shape need not know where it is.

use tiny_skia::{
    FillRule, LineCap, LineJoin, Paint, Path, PathBuilder, Pixmap, Rect, Stroke, Transform,
};

pub type Point = (f32, f32);

/// A colour is written as 0xRRGGBBAA.
pub type Colour = u32;

pub struct Brush<'a> {
    pub canvas: &'a mut Pixmap,
    pub frame: Transform,
}

impl Brush<'_> {
    pub fn at(&mut self, (x, y): Point, degrees: f32, scale: f32) -> Brush<'_> {
        let frame = self.frame.pre_translate(x, y).pre_rotate(degrees).pre_scale(scale, scale);
        Brush { canvas: self.canvas, frame }
    }

    pub fn oval(&mut self, (x, y): Point, (across, down): Point, colour: Colour) {
        let bounds = Rect::from_xywh(x - across, y - down, 2.0 * across, 2.0 * down);
        self.fill(bounds.and_then(PathBuilder::from_oval), colour);
    }

    pub fn polygon(&mut self, corners: &[Point], colour: Colour) {
        self.fill(through(corners), colour);
    }

    /// Draws a line with round ends and corners.
    pub fn line(&mut self, points: &[Point], width: f32, colour: Colour) {
        let (line_cap, line_join) = (LineCap::Round, LineJoin::Round);
        let stroke = Stroke { width, line_cap, line_join, ..Stroke::default() };
        if let Some(path) = through(points) {
            self.canvas.stroke_path(&path, &paint(colour), &stroke, self.frame, None);
        }
    }

    fn fill(&mut self, path: Option<Path>, colour: Colour) {
        if let Some(path) = path {
            self.canvas.fill_path(&path, &paint(colour), FillRule::Winding, self.frame, None);
        }
    }
}

fn through(points: &[Point]) -> Option<Path> {
    let ((x, y), rest) = points.split_first()?;
    let mut path = PathBuilder::new();
    path.move_to(*x, *y);
    rest.iter().for_each(|&(x, y)| path.line_to(x, y));
    path.finish()
}

fn paint(colour: Colour) -> Paint<'static> {
    let [red, green, blue, alpha] = colour.to_be_bytes();
    let mut paint = Paint::default();
    paint.set_color_rgba8(red, green, blue, alpha);
    paint
}
