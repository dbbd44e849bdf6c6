//! This keeps from the decoder the frames of a stored video that no step takes and that no other
//! frame is predicted from. Their times are still passed on, since a step is chosen by the times of
//! all frames.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use gstreamer as gst;
use gstreamer::ClockTime;
use gstreamer::prelude::*;
use parking_lot::Mutex;

/// H.264 reorders frames by at most half of this.
const RECENT_FRAMES: usize = 32;
/// This share of a step covers the rounding of times.
const MARGIN: f64 = 1e-3;

#[derive(Clone, Default)]
pub struct Skipper(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    step_s: Option<f64>,
    /// The timestamp of the first frame that was shown, which steps count from.
    origin: Option<ClockTime>,
    /// The timestamps of the latest frames to reach the decoder.
    recent: VecDeque<ClockTime>,
    latest_decoding_time: Option<ClockTime>,
    /// Once time has run back or started afresh, the steps are no longer where they were.
    has_lost_track: bool,
    skipped: BTreeSet<ClockTime>,
}

impl Skipper {
    pub fn watch(&self, decoder: &gst::Element) {
        let (state, kinds) =
            (self.0.clone(), gst::PadProbeType::BUFFER | gst::PadProbeType::EVENT_DOWNSTREAM);
        let Some(pad) = decoder.static_pad("sink") else { return };
        pad.add_probe(kinds, move |pad, probed| {
            let mut state = state.lock();
            if probed.event().is_some_and(|event| event.type_() == gst::EventType::Segment) {
                state.has_lost_track |= !state.recent.is_empty();
            }
            match probed.buffer() {
                Some(buffer) if state.skips(buffer, || is_disposable(pad, buffer)) => {
                    // This drops it too, and GStreamer 1.22 logs a failed assertion on `Drop`.
                    gst::PadProbeReturn::Handled
                }
                _ => gst::PadProbeReturn::Ok,
            }
        });
    }

    pub fn keep_only_steps(&self, step_s: f64) {
        self.0.lock().step_s = Some(step_s);
    }

    pub fn count_from(&self, origin: Option<ClockTime>) {
        self.0.lock().origin = origin;
    }

    /// Takes the earliest skipped frame that comes before `next`, or at the end any. It gives how
    /// long after the first frame that one is.
    pub fn take_before(&self, next: Option<ClockTime>) -> Option<ClockTime> {
        let mut state = self.0.lock();
        state.skipped.first().filter(|first| next.is_none_or(|next| **first < next))?;
        state.skipped.pop_first()?.checked_sub(state.origin?)
    }
}

impl State {
    fn skips(&mut self, buffer: &gst::BufferRef, is_disposable: impl FnOnce() -> bool) -> bool {
        let (Some(stamp), decoded) = (buffer.pts(), buffer.dts_or_pts()) else {
            self.has_lost_track = true;
            return false;
        };
        self.has_lost_track |= decoded < std::mem::replace(&mut self.latest_decoding_time, decoded);
        let skips = !self.has_lost_track && self.is_between_steps(stamp) && is_disposable();
        self.recent.truncate(RECENT_FRAMES);
        self.recent.push_front(stamp);
        self.skipped.extend(skips.then_some(stamp));
        skips
    }

    /// A step takes a frame only if it falls after the frame before, and no further ahead than that
    /// frame is behind. A frame that has yet to come could only narrow that span.
    fn is_between_steps(&self, stamp: ClockTime) -> bool {
        let before = self.recent.iter().filter(|other| **other < stamp).max();
        let in_steps =
            |stamp: ClockTime| Some(stamp.checked_sub(self.origin?)?.seconds_f64() / self.step_s?);
        before.and_then(|before| in_steps(*before)).zip(in_steps(stamp)).is_some_and(
            |(before, own)| {
                (before + MARGIN / 100.0).floor() == (2.0 * own - before + MARGIN).floor()
            },
        )
    }
}

/// Says whether no other frame can be predicted from this one.
fn is_disposable(pad: &gst::Pad, buffer: &gst::BufferRef) -> bool {
    let caps = pad.current_caps();
    let Some(format) = caps.as_ref().and_then(|caps| caps.structure(0)) else { return false };
    match format.name().as_str() {
        "image/jpeg" => true,
        "video/x-h264" if format.get("stream-format") == Ok("avc") => {
            buffer.map_readable().is_ok_and(|bytes| has_no_reference(&bytes))
        }
        _ => false,
    }
}

/// Reads H.264's units, each after a length of four bytes. A unit's first byte has two bits that are
/// zero if nothing refers to it.
fn has_no_reference(mut bytes: &[u8]) -> bool {
    while let Some((length, rest)) = bytes.split_first_chunk() {
        match rest.split_at_checked(u32::from_be_bytes(*length) as usize) {
            Some(([header, ..], after)) if header & 0b0110_0000 == 0 => bytes = after,
            _ => return false,
        }
    }
    bytes.is_empty()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use forelook_core::features::{Backbone, Featurizer};
    use forelook_core::testing::seeded;
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_frame_is_disposable_only_if_all_its_units_are_whole_and_none_is_referred_to() {
        let (note, slice, referred) =
            ([0, 0, 0, 1, 0x06], [0, 0, 0, 2, 0x01, 9], [0, 0, 0, 1, 0x41]);
        assert!(has_no_reference(&[&note[..], &slice].concat()));
        assert!(!has_no_reference(&[&slice[..], &referred].concat()));
        assert!(!has_no_reference(&slice[..5]) && !has_no_reference(&[&slice[..], &[0]].concat()));
    }

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn no_frame_that_a_step_takes_is_skipped_in_any_order(
            gaps_ms in prop::collection::vec(prop_oneof![6 => Just(25u64), 3 => 1..60u64, 1 => 1..600u64], 80),
            group in 1..5usize,
        ) {
            let mut featurizer = Featurizer::new(Arc::new(Backbone::thumbnail(None).unwrap()), 0.25);
            let mut stamp = ClockTime::ZERO;
            let mut frames: Vec<_> = gaps_ms.iter().map(|gap_ms| {
                stamp += ClockTime::from_mseconds(*gap_ms);
                (stamp, featurizer.place(stamp.seconds_f64()).step.is_some())
            }).collect();
            let mut state = State { step_s: Some(0.25), origin: Some(frames[0].0), ..State::default() };
            frames.chunks_mut(group).for_each(<[_]>::reverse);
            let mut skipped = 0;
            for (stamp, is_step) in frames {
                let is_skipped = state.is_between_steps(stamp);
                prop_assert!(!(is_skipped && is_step), "{stamp}");
                skipped += usize::from(is_skipped);
                state.recent.push_front(stamp);
            }
            prop_assert!(skipped > 10);
        }
    }
}
