//! The one thread that reads the source. It shows each frame in the page's preview, and passes it to
//! the recorder and the live model while they are subscribed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};
use parking_lot::Mutex;

use crate::picture::Picture;
use crate::pipeline::source::{Pacer, Speed};
use crate::stop::Stop;
use crate::video::{Capture, DecodedFrame, FrameImage, Incident, Polled, Timing};
use crate::web::Preview;
use crate::{Error, Result, picture};

/// Frames that follow the last one more closely than this are skipped, and never converted.
const LEAST_GAP_S: f64 = 0.025;
/// A stored source that is this late goes on from there, and does not race to catch up.
const MOST_LATE: Duration = Duration::from_millis(500);
/// A subscriber's queue holds about a quarter of a second, so that a killed process loses little.
const QUEUED_FRAMES: usize = 8;

#[derive(Clone)]
pub enum CameraEvent {
    Frame(CameraFrame),
    Incident(Incident),
}

#[derive(Clone)]
pub struct CameraFrame {
    /// The time since the source's first frame. It never runs backwards.
    pub t_s: f64,
    pub taken: Instant,
    pub picture: Arc<Picture>,
}

#[derive(Clone, Copy)]
pub enum Subscriber {
    Recorder,
    LiveModel,
}

#[derive(Default)]
pub struct Camera {
    /// Each [`Subscriber`] has a queue while it is subscribed.
    queues: [Mutex<Option<Sender<CameraEvent>>>; 2],
    /// Why there is no picture, if there is none.
    outage: Mutex<Option<String>>,
    ended: Mutex<bool>,
    latest_s: Mutex<f64>,
    pub preview: Preview,
}

impl Camera {
    /// Fails once the source has ended. A subscriber that falls behind a live source misses frames.
    pub fn subscribe(&self, subscriber: Subscriber) -> Result<Receiver<CameraEvent>> {
        // The lock is held throughout, so that the source cannot end without closing this queue.
        let has_ended = self.ended.lock();
        if *has_ended {
            return Err(Error::new("the source has ended", "Start Forelook again for more video"));
        }
        let (sender, receiver) = bounded(QUEUED_FRAMES);
        *self.queues[subscriber as usize].lock() = Some(sender);
        Ok(receiver)
    }

    pub fn unsubscribe(&self, subscriber: Subscriber) {
        self.queues[subscriber as usize].lock().take();
    }

    /// Whoever subscribes after this call gets no frame that is earlier than this time.
    pub fn latest_s(&self) -> f64 {
        *self.latest_s.lock()
    }

    pub fn outage(&self) -> Option<String> {
        self.outage.lock().clone()
    }

    /// Reads the source until it ends or fails. A stored source plays at `speed`.
    pub fn run(&self, mut capture: Box<dyn Capture>, speed: Speed, stop: &Stop) -> Result<()> {
        let result = self.read(capture.as_mut(), speed, stop);
        let reason = result
            .as_ref()
            .map_or_else(super::messages::for_page, |()| "the source has ended.".to_owned());
        (*self.outage.lock(), *self.ended.lock()) = (Some(reason), true);
        self.unsubscribe(Subscriber::Recorder);
        self.unsubscribe(Subscriber::LiveModel);
        result
    }

    fn read(&self, capture: &mut dyn Capture, speed: Speed, stop: &Stop) -> Result<()> {
        let timing = capture.timing();
        let speed = if timing == Timing::Live { Speed::Max } else { speed };
        let (mut pacer, mut shift_s, mut latest_s, mut used_s) =
            (Pacer::new(speed), 0.0, 0.0, f64::MIN);
        while !stop.is_requested() {
            let DecodedFrame { t_s, age, image, .. } = match capture.poll()? {
                Polled::Frame(frame) => frame,
                Polled::Incident(incident) => {
                    *self.outage.lock() = matches!(incident, Incident::SourceLost { .. })
                        .then(|| incident.to_string());
                    self.broadcast(&CameraEvent::Incident(incident), false);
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
                let picture = picture::shown(&image.picture()?)?;
                used_s = latest_s;
                self.broadcast(
                    &CameraEvent::Frame(CameraFrame {
                        t_s: used_s,
                        taken,
                        picture: picture.clone(),
                    }),
                    timing == Timing::Stored,
                );
                self.preview.show(picture, used_s);
            }
        }
        Ok(())
    }

    fn is_wanted(&self) -> bool {
        self.preview.is_watched() || self.queues.iter().any(|queue| queue.lock().is_some())
    }

    fn broadcast(&self, event: &CameraEvent, can_wait: bool) {
        // Each sender is cloned, so that its subscriber can leave while this waits for it.
        for queue in self.queues.iter().filter_map(|queue| queue.lock().clone()) {
            let _ = if can_wait {
                queue.send(event.clone()).is_ok()
            } else {
                queue.try_send(event.clone()).is_ok()
            };
        }
    }
}

/// A subscription to the camera, as the source of a pipeline.
pub struct SubscribedCapture {
    events: Receiver<CameraEvent>,
    /// The camera's time at which the stream's time is zero.
    origin_s: f64,
}

impl SubscribedCapture {
    pub fn new(events: Receiver<CameraEvent>, origin_s: f64) -> Self {
        Self { events, origin_s }
    }
}

impl Capture for SubscribedCapture {
    fn poll(&mut self) -> Result<Polled> {
        Ok(match self.events.recv_timeout(Duration::from_millis(100)) {
            Ok(CameraEvent::Frame(CameraFrame { t_s, taken, picture })) => {
                Polled::Frame(DecodedFrame::new(
                    t_s - self.origin_s,
                    taken.elapsed(),
                    FrameImage::of_picture(picture),
                ))
            }
            Ok(CameraEvent::Incident(incident)) => Polled::Incident(incident),
            Err(RecvTimeoutError::Timeout) => Polled::Nothing,
            Err(RecvTimeoutError::Disconnected) => Polled::End,
        })
    }

    fn timing(&self) -> Timing {
        Timing::Live
    }
}
