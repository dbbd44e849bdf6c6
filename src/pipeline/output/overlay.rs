//! The overlay is the part of an annotated video that is drawn: its background, bars and lettering.
//! It is written as SVG, with areas left for the video and the thumbnails.

use forelook_core::State;
use forelook_core::engine::action_name;

use crate::dataset::{TrueAction, Truth};
use crate::pipeline::record::{PredictionRecord, in_sequence};
use crate::pipeline::trust::Trust;
use crate::text::printable;

const INK: &str = "#eef2f7";
const QUIET: &str = "#8b98ab";
const ACCENT: &str = "#5cc8ff";
const PANEL: &str = "#1a2230";
const COLUMN_X: u32 = 912;
const COLUMN_WIDTH: u32 = 340;

#[derive(Clone, Copy)]
pub struct Area {
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

pub const VIDEO: Area = Area { x: 28, y: 64, width: 848, height: 477 };

pub fn thumbnail(position: usize) -> Area {
    Area { x: 31 + 123 * position as u32, y: 592, width: 112, height: 63 }
}

pub struct Caption {
    pub source: String,
    pub truth: Option<Truth>,
    pub prediction: Option<PredictionRecord>,
    pub fault: Option<String>,
}

impl Caption {
    pub fn svg(&self) -> String {
        let mut parts = vec![
            rectangle(Area { x: 0, y: 0, width: 1280, height: 720 }, "#0c1118"),
            rectangle(VIDEO, "#000"),
            text((VIDEO.x + VIDEO.width / 2, 310), 22, QUIET, MIDDLE, "No video"),
            text((28, 42), 24, INK, BOLD, "Forelook"),
            text((164, 42), 16, QUIET, "", &clipped(&self.source, 48)),
        ];
        if let Some(fault) = &self.fault {
            parts.push(text((876, 42), 18, colour(Trust::Low), END, &format!("Injected {fault}")));
        }
        if let Some(prediction) = &self.prediction {
            parts.extend(actions(prediction));
            parts.extend(window(prediction));
            parts.extend(self.truth.iter().flat_map(|truth| true_actions(truth, prediction)));
        }
        let opening = r#"<svg xmlns="http://www.w3.org/2000/svg" width="1280" height="720" font-family="sans-serif">"#;
        format!("{opening}{}</svg>", parts.concat())
    }
}

const BOLD: &str = r#"font-weight="bold""#;
const END: &str = r#"text-anchor="end""#;
const MIDDLE: &str = r#"text-anchor="middle""#;

fn actions(prediction: &PredictionRecord) -> Vec<String> {
    let PredictionRecord { t_s, state, .. } = prediction;
    let right = COLUMN_X + COLUMN_WIDTH;
    let mut parts = vec![
        text((right, 42), 18, QUIET, END, &format!("{t_s:.2} s, {}", state.name())),
        match prediction.doubt() {
            Some(doubt) => {
                let (size, trust) =
                    prediction.camera_fault.map_or((15, Trust::Middling), |_| (20, Trust::Low));
                text((COLUMN_X, 140), size, colour(trust), BOLD, doubt)
            }
            None => text((COLUMN_X, 140), 16, QUIET, "", &prediction.next_heading()),
        },
    ];
    let ink = if *state == State::Unsure { QUIET } else { INK };
    let step = |y, label, name: &str| {
        text((COLUMN_X, y), 16, QUIET, "", label)
            + &text((COLUMN_X + 56, y), 16, ink, "", &clipped(name, 31))
    };
    // Only the latest that is done has room, and the two soonest that are to come.
    let (done, then) = (prediction.done.as_deref(), prediction.then.as_deref());
    parts.extend(
        done.map(|done| step(80, "Done", &in_sequence(&done[done.len().saturating_sub(1)..]))),
    );
    parts.extend(prediction.now_in_words().map(|now| step(106, "Now", &now)));
    parts.extend(then.map(|then| step(424, "Then", &in_sequence(&then[..then.len().min(2)]))));
    for (rank, action) in (0..).zip(prediction.shown_actions()) {
        let p = action.p;
        let is_leading = rank == 0 && *state != State::Unsure;
        let (fill, weight) = if is_leading { (ACCENT, BOLD) } else { (QUIET, "") };
        let y = 174 + 50 * rank;
        let track = Area { x: COLUMN_X, y: y + 12, width: COLUMN_WIDTH, height: 8 };
        parts.extend([
            text((COLUMN_X, y), 22, ink, weight, &clipped(&action.to_string(), 20)),
            text((right, y), 22, fill, END, &format!("{:.0}%", 100.0 * p)),
            rectangle(track, PANEL),
            rectangle(Area { width: (p * COLUMN_WIDTH as f32) as u32, ..track }, fill),
        ]);
    }
    parts
}

fn window(prediction: &PredictionRecord) -> Vec<String> {
    let mut parts = vec![text((28, 576), 16, QUIET, "", "Reliability of each frame, oldest first")];
    let frames = prediction.reliability.iter().zip(prediction.padded);
    for (position, (&reliability, is_padded)) in frames.enumerate() {
        let area @ Area { x, y, width, height } = thumbnail(position);
        let (fill, label) = match is_padded {
            true => (PANEL, "none".to_owned()),
            false => (colour(Trust::of(reliability)), format!("{:.0}%", 100.0 * reliability)),
        };
        parts.extend([
            rectangle(Area { x: x - 3, y: y - 3, width: width + 6, height: height + 6 }, fill),
            rectangle(area, "#000"),
            text(
                (x + width / 2, y + height + 28),
                18,
                if is_padded { QUIET } else { fill },
                MIDDLE,
                &label,
            ),
        ]);
    }
    parts
}

fn true_actions(
    truth: &Truth,
    &PredictionRecord { t_s, horizon_s, .. }: &PredictionRecord,
) -> Vec<String> {
    let name = |action: &TrueAction| clipped(&action_name(&action.verb, &action.noun), 18);
    let (now, [_, next]) = (truth.under_way(t_s), truth.to_come(t_s, horizon_s));
    let next = next.map(|next| format!("{} in {:.1} s", name(next), next.start_s - t_s));
    let line = |y, label, value: Option<String>| {
        text((COLUMN_X, y), 18, QUIET, "", label)
            + &text((COLUMN_X + 56, y), 18, INK, "", value.as_deref().unwrap_or("–"))
    };
    vec![
        text((COLUMN_X, 470), 16, QUIET, "", "True labels"),
        line(504, "Now", now.map(name)),
        line(536, "Next", next),
    ]
}

fn colour(trust: Trust) -> &'static str {
    match trust {
        Trust::Low => "#ff6b6b",
        Trust::Middling => "#ffc857",
        Trust::High => "#3ddc97",
    }
}

fn rectangle(Area { x, y, width, height }: Area, fill: &str) -> String {
    format!(r#"<rect x="{x}" y="{y}" width="{width}" height="{height}" fill="{fill}"/>"#)
}

fn text((x, y): (u32, u32), size: u32, fill: &str, attributes: &str, content: &str) -> String {
    // XML allows neither control characters nor these two.
    let content = printable(content).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    let content = content.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!(
        r#"<text x="{x}" y="{y}" font-size="{size}" fill="{fill}" {attributes}>{content}</text>"#
    )
}

fn clipped(text: &str, columns: usize) -> String {
    console::truncate_str(&printable(text), columns, "…").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_text() {
        let source = "</svg><b>&amp;\0".to_owned();
        let svg = Caption { source, truth: None, prediction: None, fault: None }.svg();
        assert!(svg.contains(">&lt;/svg&gt;&lt;b&gt;&amp;amp;\u{fffd}</text>"), "{svg}");
    }
}
