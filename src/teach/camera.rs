//! The one thread that reads the source. The preview, a take and the live model all share it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};
use parking_lot::Mutex;

use crate::Result;
use crate::dashboard::Preview;
use crate::pipeline::Stop;
use crate::pipeline::source::{Pacer, Speed};
use crate::video::{Capture, Incident, Picture, Polled, Shot, Timing, picture};

/// A faster camera's other frames are never converted.
const LEAST_GAP_S: f64 = 0.025;
/// A stored source that is this late goes on from there, and does not race to catch up.
const MOST_LATE: Duration = Duration::from_millis(500);
/// A quarter of a second, so that a killed process loses little.
const TAP_FRAMES: usize = 8;

#[derive(Clone)]
pub enum Seen {
    Sight(Sight),
    Incident(Incident),
}

#[derive(Clone)]
pub struct Sight {
    /// Since the source's first frame. It never runs backwards.
    pub t_s: f64,
    pub taken: Instant,
    pub picture: Arc<Picture>,
}

#[derive(Clone, Copy)]
pub enum Tap {
    Take,
    Live,
}

#[derive(Default)]
pub struct Camera {
    taps: [Mutex<Option<Sender<Seen>>>; 2],
    /// Why there is no picture, if there is none.
    outage: Mutex<Option<String>>,
    ended: Mutex<bool>,
    latest_s: Mutex<f64>,
    pub preview: Preview,
}

impl Camera {
    /// Absent once the source has ended. A tap that is behind a live source misses frames.
    pub fn open(&self, tap: Tap) -> Option<Receiver<Seen>> {
        let (has_ended, (sender, receiver)) = (self.ended.lock(), bounded(TAP_FRAMES));
        *self.taps[tap as usize].lock() = (!*has_ended).then_some(sender);
        (!*has_ended).then_some(receiver)
    }

    pub fn close(&self, tap: Tap) {
        self.taps[tap as usize].lock().take();
    }

    /// No frame that a tap opened after this gets is earlier.
    pub fn latest_s(&self) -> f64 {
        *self.latest_s.lock()
    }

    pub fn outage(&self) -> Option<String> {
        self.outage.lock().clone()
    }

    /// Until the source ends or fails. A stored one plays at `speed`.
    pub fn run(&self, mut capture: Box<dyn Capture>, speed: Speed, stop: &Stop) -> Result<()> {
        let result = self.watch(capture.as_mut(), speed, stop);
        let reason = result
            .as_ref()
            .map_or_else(ToString::to_string, |()| "the source has ended.".to_owned());
        (*self.outage.lock(), *self.ended.lock()) = (Some(reason), true);
        [Tap::Take, Tap::Live].into_iter().for_each(|tap| self.close(tap));
        result
    }

    fn watch(&self, capture: &mut dyn Capture, speed: Speed, stop: &Stop) -> Result<()> {
        let timing = capture.timing();
        let speed = if timing == Timing::Live { Speed::Max } else { speed };
        let (mut pacer, mut shift_s, mut latest_s, mut used_s) =
            (Pacer::new(speed), 0.0, 0.0, f64::MIN);
        while !stop.is_requested() {
            let Shot { t_s, age, develop } = match capture.poll()? {
                Polled::Shot(shot) => shot,
                Polled::Incident(incident) => {
                    *self.outage.lock() = matches!(incident, Incident::SourceLost { .. })
                        .then(|| incident.to_string());
                    self.pass_on(&Seen::Incident(incident), false);
                    continue;
                }
                Polled::Nothing => continue,
                Polled::End => break,
            };
            shift_s = f64::max(shift_s, latest_s - t_s);
            latest_s = t_s + shift_s;
            *self.latest_s.lock() = latest_s;
            let due = pacer.due(latest_s, Instant::now());
            if due.elapsed() > MOST_LATE {
                pacer = Pacer::new(speed);
            }
            if stop.sleep_until(due) && latest_s >= used_s + LEAST_GAP_S && self.is_wanted() {
                let taken = Instant::now().checked_sub(age).unwrap_or(due);
                // Takes are kept at this size, so the live model sees no more either.
                let picture = picture::shown(&Arc::new(develop()?))?;
                used_s = latest_s;
                self.pass_on(
                    &Seen::Sight(Sight { t_s: used_s, taken, picture: picture.clone() }),
                    timing == Timing::Stored,
                );
                self.preview.show(picture, used_s);
            }
        }
        Ok(())
    }

    fn is_wanted(&self) -> bool {
        self.preview.is_watched() || self.taps.iter().any(|tap| tap.lock().is_some())
    }

    fn pass_on(&self, seen: &Seen, can_wait: bool) {
        // Cloned, so that a tap can be closed while this waits for it.
        for tap in self.taps.iter().filter_map(|tap| tap.lock().clone()) {
            let _ = if can_wait {
                tap.send(seen.clone()).is_ok()
            } else {
                tap.try_send(seen.clone()).is_ok()
            };
        }
    }
}

/// A tap, as the source of a pipeline.
pub struct Tapped {
    seen: Receiver<Seen>,
    /// The camera's time at which the stream's own begins.
    origin_s: f64,
}

impl Tapped {
    pub fn new(seen: Receiver<Seen>, origin_s: f64) -> Self {
        Self { seen, origin_s }
    }
}

impl Capture for Tapped {
    fn poll(&mut self) -> Result<Polled> {
        Ok(match self.seen.recv_timeout(Duration::from_millis(100)) {
            Ok(Seen::Sight(Sight { t_s, taken, picture })) => Polled::Shot(Shot {
                t_s: t_s - self.origin_s,
                age: taken.elapsed(),
                develop: Box::new(move || Ok(Arc::unwrap_or_clone(picture))),
            }),
            Ok(Seen::Incident(incident)) => Polled::Incident(incident),
            Err(RecvTimeoutError::Timeout) => Polled::Nothing,
            Err(RecvTimeoutError::Disconnected) => Polled::End,
        })
    }

    fn timing(&self) -> Timing {
        Timing::Live
    }
}
