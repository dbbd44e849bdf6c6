//! Each output has a queue, and a thread that empties it. A lossless stream waits for a full queue,
//! while a live stream drops what does not fit.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, TrySendError, bounded};

use super::{Logged, Note, Output, Subscription, View};
use crate::pipeline::ledger::Ledger;
use crate::pipeline::record::{Event, Happening, Record};
use crate::pipeline::supervisor::catch_panic;
use crate::{Error, Result};

/// This holds minutes of features, so that a recording survives a disk that stalls.
const LOG_QUEUE: usize = 4096;
const PICTURE_QUEUE: usize = 64;
const IDLE_AFTER: Duration = Duration::from_millis(100);

/// The queues close when the last stage lets go of this.
pub struct Outputs(Vec<Queue>);

struct Queue {
    subscription: Subscription,
    notes: Sender<Note>,
    /// A log's queue is far too long to fill with pictures, so each needs a place in here as well.
    picture_places: Option<Sender<()>>,
    has_overflowed: Arc<AtomicBool>,
}

pub struct OutputStage {
    pub name: &'static str,
    output: Box<dyn Output>,
    notes: Receiver<Note>,
    picture_places: Receiver<()>,
    has_overflowed: Arc<AtomicBool>,
    others: Weak<Outputs>,
}

pub fn connect(outputs: Vec<Box<dyn Output>>) -> (Arc<Outputs>, Vec<OutputStage>) {
    let mut stages = Vec::new();
    let all = Arc::new_cyclic(|others| {
        let mut queue_for = |output: Box<dyn Output>| {
            let subscription = output.subscription();
            let is_log = matches!(subscription, Subscription::Log { .. });
            let (sender, notes) = bounded(if is_log { LOG_QUEUE } else { PICTURE_QUEUE });
            let (places, picture_places) = bounded(PICTURE_QUEUE / 2);
            let queue = Queue {
                subscription,
                notes: sender,
                picture_places: is_log.then_some(places),
                has_overflowed: Arc::default(),
            };
            let (has_overflowed, others) = (queue.has_overflowed.clone(), others.clone());
            stages.push(OutputStage {
                name: output.name(),
                output,
                notes,
                picture_places,
                has_overflowed,
                others,
            });
            queue
        };
        Outputs(outputs.into_iter().map(&mut queue_for).collect())
    });
    (all, stages)
}

impl Outputs {
    pub fn publish(&self, record: &Record, is_live: bool) {
        for queue in &self.0 {
            queue.send(Note::Record(record.clone()), is_live);
        }
    }

    pub fn log(&self, stream: usize, arrived: Instant, logged: Logged, is_live: bool) {
        for queue in
            self.0.iter().filter(|queue| matches!(queue.subscription, Subscription::Log { .. }))
        {
            queue.send(Note::Logged { stream, arrived, logged: logged.clone() }, is_live);
        }
    }

    /// Sends a picture to the outputs that want it, and returns how many had no room for it.
    pub fn show(&self, view: &View, is_live: bool) -> u64 {
        let is_step = view.step_s.is_some();
        // Room is kept for steps, and beyond them for records.
        let room = if is_step { PICTURE_QUEUE / 2 } else { PICTURE_QUEUE / 4 };
        let mut lost = 0;
        for queue in self.0.iter().filter(|queue| queue.wants(view.stream, is_step)) {
            let is_full = match &queue.picture_places {
                Some(places) if is_live => places.try_send(()).is_err_and(|error| error.is_full()),
                Some(places) => {
                    let _ = places.send(());
                    false
                }
                None => is_live && queue.notes.len() >= room,
            };
            if is_full {
                lost += 1;
            } else {
                queue.send(Note::View(view.clone()), is_live);
            }
        }
        lost
    }

    pub fn want_pictures(&self, stream: usize) -> bool {
        self.0.iter().any(|queue| queue.wants(stream, true))
    }

    pub fn want_every_picture(&self, stream: usize) -> bool {
        self.0.iter().any(|queue| queue.wants(stream, false))
    }
}

impl Queue {
    fn wants(&self, stream: usize, is_step: bool) -> bool {
        match &self.subscription {
            Subscription::Log { has_pictures } => *has_pictures && is_step,
            Subscription::Video(own) => *own == stream,
            Subscription::Preview(is_watched) => is_step || is_watched(stream),
        }
    }

    /// A closed queue is ignored, since an output that has ended reports its own cause.
    fn send(&self, note: Note, is_live: bool) {
        if self.has_overflowed.load(Ordering::Relaxed) {
            return;
        }
        if !is_live {
            let _ = self.notes.send(note);
        } else if let Err(TrySendError::Full(_)) = self.notes.try_send(note) {
            // A log with a hole would replay wrongly, so it ends here.
            self.has_overflowed
                .store(matches!(self.subscription, Subscription::Log { .. }), Ordering::Relaxed);
        }
    }
}

impl OutputStage {
    /// If the output fails, the sink and the other outputs get an event, and the run goes on.
    pub fn run(mut self, ledger: &Arc<Ledger>, to_sink: &Sender<Record>) -> Result<()> {
        let result = catch_panic(|| self.take_all(ledger));
        drop((self.notes, self.picture_places));
        if let Err(error) = &result {
            let failed = Happening::OutputFailed { output: self.name, error: error.to_string() };
            let event = Record::Event(Event::new(None, None, failed));
            self.others.upgrade().inspect(|others| others.publish(&event, true));
            let _ = to_sink.send(event);
        }
        result
    }

    fn take_all(&mut self, ledger: &Arc<Ledger>) -> Result<()> {
        self.output.begin(ledger);
        let has_overflowed = || self.has_overflowed.load(Ordering::Relaxed);
        loop {
            match self.notes.recv_timeout(IDLE_AFTER) {
                Ok(note) => {
                    if let Note::View(_) = note {
                        let _ = self.picture_places.try_recv();
                    }
                    self.output.take(note)?;
                }
                Err(RecvTimeoutError::Timeout) if !has_overflowed() => self.output.idle()?,
                Err(_) => break,
            }
        }
        self.output.finish()?;
        match has_overflowed() {
            true => Err(Error::new("it fell too far behind the stream", "Write to a faster disk")),
            false => Ok(()),
        }
    }
}
