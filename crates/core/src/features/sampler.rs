//! The sampler chooses a video's frame for each step. It needs only the frames' times, so a frame
//! that no step takes need not be decoded.

use crate::steps::StepGrid;

/// Takes the last frame at or before each step, so that nothing after a cutoff reaches a model.
/// Extraction and live use both choose through this, and so choose alike.
pub struct Sampler(StepGrid);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampled {
    /// This is the frame's stream time, which is never past its step's.
    pub t_s: f64,
    /// The step that it is the frame of, if any.
    pub step: Option<Step>,
    /// How far the source's time ran backwards, if it did.
    pub reversed_s: Option<f64>,
}

/// A point on the model's grid of times. Only the sampler makes one.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Step {
    /// Steps count from 0 at the stream's first frame.
    pub index: u64,
    pub t_s: f64,
}

impl Sampler {
    pub fn new(step_s: f64) -> Self {
        Self(StepGrid::never_late(step_s))
    }

    pub fn reset(&mut self) {
        self.0.reset();
    }

    pub fn place(&mut self, source_s: f64) -> Sampled {
        let placement = self.0.place(source_s);
        let step = self
            .0
            .newest_step()
            .filter(|_| placement.is_step)
            .map(|(index, t_s)| Step { index, t_s });
        let t_s = step.map_or(placement.t_s, |step| placement.t_s.min(step.t_s));
        Sampled { t_s, step, reversed_s: placement.reversed_s }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rate_gives_the_same_steps_from_frames_just_before_them() {
        for fps in [4.0, 8.0, 15.0, 24.0, 29.97, 30.0, 59.94] {
            let mut sampler = Sampler::new(0.25);
            let times_s = (0..(60.0 * fps) as u32).map(|frame| f64::from(frame) / fps);
            let taken = times_s.filter_map(|t_s| Some((t_s, sampler.place(t_s).step?)));
            let taken: Vec<_> = taken.take(240).collect();
            assert_eq!(taken.len(), 240, "{fps} fps");
            for (expected, (t_s, step)) in (0..).zip(taken) {
                assert_eq!((step.index, step.t_s), (expected, 0.25 * expected as f64));
                assert!((-1e-3..1.0 / fps).contains(&(step.t_s - t_s)), "{t_s} s at {fps} fps");
            }
        }
    }
}
