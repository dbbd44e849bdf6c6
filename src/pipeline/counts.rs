//! These counts say what became of a stream's frames. Every frame either gives a prediction or is
//! dropped for a cause that is counted here.

use std::fmt;

use forelook_core::WINDOW;
use serde::Serialize;

/// Unless a shared stage fails, `frames` is `predictions` plus all of `dropped`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Counts {
    pub frames: u64,
    pub predictions: u64,
    pub dropped: Dropped,
    pub padded: Padded,
    /// Events of a live stream that were given up while the output was blocked.
    pub events_lost: u64,
    /// Pictures of a live stream that a video or the dashboard had no room for.
    pub pictures_lost: u64,
}

/// Frames that gave no prediction, by cause.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Dropped {
    pub between_steps: u64,
    pub empty_window: u64,
    pub superseded: u64,
    pub slow_sink: u64,
    pub slow_backbone: u64,
    pub as_recorded: u64,
}

impl Dropped {
    /// Counts the dropped steps that would have given a prediction on a faster machine.
    pub fn for_speed(self) -> u64 {
        self.superseded + self.slow_sink + self.slow_backbone + self.as_recorded
    }
}

/// Steps that entered the window as padding, by cause.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Padded {
    pub missing: u64,
    pub unusable: u64,
}

impl Counts {
    /// Describes the user's likely mistake, when one stream's counts are hard to explain without
    /// one.
    pub fn likely_mistake(&self) -> Option<String> {
        let Self { frames, dropped, padded, .. } = *self;
        let steps = frames - dropped.between_steps;
        if dropped.slow_backbone > steps / 10 {
            let slow = dropped.slow_backbone;
            Some(format!(
                "the backbone was too slow for {slow} of {steps} steps. Use --precision int8 or a GPU if you do not yet, or train with a smaller --frame-size or a longer `step_s`."
            ))
        } else if padded.unusable > steps / 2 {
            let unusable = padded.unusable;
            Some(format!(
                "{unusable} of {steps} frames were unusable. Check the features, and that raw rows are float32."
            ))
        } else if padded.missing > steps && padded.missing > WINDOW as u64 {
            Some("most steps had no frame. Unless the source was away, check that times are in seconds, and frames as fast as the model's step.".to_owned())
        } else if steps == 1 && frames > WINDOW as u64 {
            Some(format!("all {frames} frames fell in one step. Check their times."))
        } else {
            None
        }
    }

    pub fn plus(mut self, other: Self) -> Self {
        self.frames += other.frames;
        self.predictions += other.predictions;
        self.dropped.between_steps += other.dropped.between_steps;
        self.dropped.empty_window += other.dropped.empty_window;
        self.dropped.superseded += other.dropped.superseded;
        self.dropped.slow_sink += other.dropped.slow_sink;
        self.dropped.slow_backbone += other.dropped.slow_backbone;
        self.dropped.as_recorded += other.dropped.as_recorded;
        self.pictures_lost += other.pictures_lost;
        self.padded.missing = self.padded.missing.saturating_add(other.padded.missing);
        self.padded.unusable += other.padded.unusable;
        self.events_lost += other.events_lost;
        self
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { frames, predictions, dropped, padded, events_lost, pictures_lost } = *self;
        let plural = |count| if count == 1 { "" } else { "s" };
        write!(
            f,
            "{predictions} prediction{} from {frames} frame{}",
            plural(predictions),
            plural(frames)
        )?;
        let losses = [
            (dropped.between_steps, "between steps"),
            (dropped.empty_window, "with an empty window"),
            (dropped.superseded, "skipped for a newer window"),
            (dropped.slow_sink, "skipped for slow output"),
            (dropped.slow_backbone, "too fast for the backbone"),
            (dropped.as_recorded, "skipped as when recorded"),
            (padded.unusable, "unusable"),
            (padded.missing, "steps missing"),
            (events_lost, "events lost"),
            (pictures_lost, "pictures not shown or kept"),
        ];
        let mut losses = losses.into_iter().filter(|(count, _)| *count > 0);
        losses.try_for_each(|(count, cause)| write!(f, ", {count} {cause}"))
    }
}
