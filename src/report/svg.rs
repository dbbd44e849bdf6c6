//! Draws the reports' charts as SVG, from a few shapes: axes, lines, dots and shaded spans. All
//! lengths are in pixels.

use crate::report::table::html;

/// These margins leave room for the plot's title and the axes' labels.
const LEFT: f64 = 40.0;
const RIGHT: f64 = 8.0;
const TOP: f64 = 28.0;
const BOTTOM: f64 = 24.0;

/// Draws a chart whose x runs from 0 to `x_end`, and whose y runs from 0 to a round number.
pub struct Plot {
    width: f64,
    height: f64,
    x_end: f64,
    y_end: f64,
    body: String,
}

impl Plot {
    pub fn new([width, height]: [f64; 2], x_end: f64, y_most: f64) -> Self {
        let y_end = (y_most / round_step(y_most)).ceil().max(1.0) * round_step(y_most);
        Self { width, height, x_end, y_end, body: String::new() }
    }

    pub fn title(&mut self, title: &str) {
        self.body += &format!("<text class=\"title\" x=\"{LEFT}\" y=\"15\">{}</text>", html(title));
    }

    pub fn y_axis(&mut self) {
        let (step, right) = (round_step(self.y_end), self.width - RIGHT);
        for tick in (0..)
            .map(|index| f64::from(index) * step)
            .take_while(|tick| *tick <= self.y_end * 1.001)
        {
            let y = self.y(tick);
            self.body += &format!("<path class=\"rule\" d=\"M{LEFT} {y:.1}H{right}\"/>");
            self.body += &text([LEFT - 5.0, y + 4.0], "end", &(tick as f32).to_string());
        }
    }

    /// Labels round values of x, which are at least `finest` apart.
    pub fn x_axis(&mut self, finest: f64) {
        let step = round_step(self.x_end).max(finest);
        for tick in (0..=(self.x_end / step) as u32).map(|index| f64::from(index) * step) {
            self.x_label(tick, &tick.to_string());
        }
    }

    pub fn x_label(&mut self, x: f64, label: &str) {
        self.body += &text([self.x(x), self.height - 7.0], "middle", label);
    }

    /// Shades the whole height from one x to another, under a name.
    pub fn span(&mut self, [from, to]: [f64; 2], name: &str) {
        let (x, width, height) =
            (self.x(from), self.x(to) - self.x(from), self.height - TOP - BOTTOM);
        self.body += &format!(
            "<rect class=\"span\" x=\"{x:.1}\" y=\"{TOP}\" width=\"{width:.1}\" height=\"{height}\"/>"
        );
        self.body += &text([x + width / 2.0, TOP - 8.0], "middle", name);
    }

    pub fn line(&mut self, points: &[[f64; 2]], colour: &str, is_dashed: bool) {
        let points: String =
            points.iter().map(|&[x, y]| format!("{:.1},{:.1} ", self.x(x), self.y(y))).collect();
        let dashes = if is_dashed { "4 3" } else { "none" };
        self.body += &format!(
            "<polyline points=\"{points}\" stroke=\"{colour}\" stroke-dasharray=\"{dashes}\"/>"
        );
    }

    /// `hint` shows under the pointer.
    pub fn dot(&mut self, [x, y]: [f64; 2], colour: &str, hint: &str) {
        let (x, y, hint) = (self.x(x), self.y(y), html(hint));
        self.body += &format!(
            "<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"2.6\" fill=\"{colour}\"><title>{hint}</title></circle>"
        );
    }

    pub fn finish(self, description: &str) -> String {
        picture([self.width, self.height], description, &self.body)
    }

    fn x(&self, x: f64) -> f64 {
        LEFT + x / self.x_end * (self.width - LEFT - RIGHT)
    }

    fn y(&self, y: f64) -> f64 {
        TOP + (1.0 - y / self.y_end) * (self.height - TOP - BOTTOM)
    }
}

/// Finds the smallest of 1, 2 or 5 times a power of ten that covers `span` in five steps.
pub fn round_step(span: f64) -> f64 {
    let least = span.max(1e-3) / 5.0;
    let power = 10f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0]
        .map(|factor| factor * power)
        .into_iter()
        .find(|step| *step >= least * 0.999)
        .unwrap_or(10.0 * power)
}

pub fn text([x, y]: [f64; 2], anchor: &str, text: &str) -> String {
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\">{}</text>", html(text))
}

pub fn picture([width, height]: [f64; 2], description: &str, body: &str) -> String {
    format!(
        "<svg role=\"img\" aria-label=\"{}\" width=\"{width}\" height=\"{height}\" \
         viewBox=\"0 0 {width} {height}\">{body}</svg>\n",
        html(description)
    )
}

pub fn legend<'a>(entries: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let entry = |(name, colour)| {
        format!("<span><i style=\"background:{colour}\"></i>{}</span>", html(name))
    };
    format!("<div class=\"legend\">{}</div>\n", entries.into_iter().map(entry).collect::<String>())
}
