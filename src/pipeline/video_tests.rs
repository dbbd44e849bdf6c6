//! The video stages and the other outputs under trouble, ordered by channels as in `tests`.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use crossbeam_channel::Sender;

use super::output::{Appetite, Note};
use super::tests::{Run, frame, gate, live};
use super::*;
use crate::Error;
use crate::model::Shape;
use crate::testing::{SMALL, lively_model};
use crate::video::backbone::{Backbone, THUMBNAIL};
use crate::video::{Capture, Picture, Polled, Shot, Timing};

/// Ten seconds at 60 fps.
struct Camera {
    next: u32,
    developed: Arc<AtomicUsize>,
    /// Dropped once every frame has been handed over.
    key: Option<Sender<()>>,
}

impl Capture for Camera {
    fn poll(&mut self) -> Result<Polled> {
        let (t_s, developed) = (f64::from(self.next) / 60.0, self.developed.clone());
        self.next += 1;
        if t_s >= 10.0 {
            self.key = None;
            return Ok(Polled::End);
        }
        let develop = Box::new(move || {
            developed.fetch_add(1, Ordering::Relaxed);
            Ok(Picture::new(4, 4))
        });
        Ok(Polled::Shot(Shot { t_s, age: Duration::ZERO, develop }))
    }

    fn timing(&self) -> Timing {
        Timing::Stored
    }
}

fn backbone() -> Arc<Backbone> {
    Arc::new(Backbone::load(THUMBNAIL, "2x2".parse().ok(), &Default::default()).unwrap())
}

/// Calls its hook with each note.
struct Hooked<F>(F);

impl<F: FnMut(Note) -> Result<()> + Send> Output for Hooked<F> {
    fn name(&self) -> &'static str {
        "recording"
    }

    fn appetite(&self) -> Appetite {
        Appetite::Log
    }

    fn take(&mut self, note: Note) -> Result<()> {
        self.0(note)
    }

    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}

fn run(shape: Shape, stream: Stream, outputs: Vec<Box<dyn Output>>) -> Run {
    let (model, records) = (lively_model(shape, 0), Arc::new(Mutex::new(Vec::new())));
    let written = records.clone();
    let sink = Box::new(move |record: &Record| {
        written.lock().unwrap().push(record.clone());
        Ok(())
    });
    let (backend, streams) = (tests::on_cpu(&model), vec![stream]);
    let result = Pipeline {
        model: &model,
        model_name: "m".into(),
        backend,
        batch_wait: Default::default(),
        streams,
        sink,
        outputs,
    }
    .run(&Stop::new());
    Run { result: result.map(|(summary, _)| summary), records: records.lock().unwrap().clone() }
}

#[test]
fn frames_between_steps_are_never_converted() {
    let developed = Arc::<AtomicUsize>::default();
    let camera = Box::new(Camera { next: 0, developed: developed.clone(), key: None });
    let stream = Stream::new("camera", Input::Video(camera, backbone()), Speed::Max);
    let counts = run(Shape { dim: 12, ..SMALL }, stream, Vec::new()).balanced_counts();
    assert_eq!(
        (counts.frames, counts.predictions, developed.load(Ordering::Relaxed)),
        (600, 40, 40)
    );
}

#[test]
fn a_stuck_backbone_gets_the_newest_frame_and_the_rest_are_counted() {
    let ((key, camera_is_done), ledger) = (gate(), Arc::new(Ledger::new(1).unwrap()));
    let context = Context {
        forgetting: Default::default(),
        stream: 0,
        name: "camera".into(),
        is_live: true,
        faults: Faults::default(),
        ledger: ledger.clone(),
        outputs: output::connect(Vec::new()).0,
        stop: Stop::new(),
    };
    let (source, backbone) = video_stages::new(context, backbone(), 0.25, Speed::Max);
    let (feed, fed) = bounded(64);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            source.run(Box::new(Camera { next: 0, developed: Arc::default(), key: Some(key) }))
        });
        let _ = camera_is_done.recv();
        backbone.run(&feed);
    });
    let time_of = |fed| if let Ok(feed::Fed::Frame(it)) = fed { it.frame.t_s } else { f64::NAN };
    assert_eq!(Vec::from_iter(fed.try_iter().map(time_of)), [9.75]);
    assert_eq!(ledger.counts(0).dropped.slow_backbone, 39);
}

#[test]
fn a_failed_output_raises_an_event_and_predictions_go_on() {
    let failing = Hooked(|_| Err(Error::new("the disk is full", "Free it")));
    let panicking = Hooked(|_| panic!("a slip"));
    let run = run(SMALL, tests::finite(9000), vec![Box::new(failing), Box::new(panicking)]);
    assert_eq!(run.balanced_counts().predictions, 9000);
    assert_eq!(run.events().iter().filter(|event| *event == "output_failed").count(), 2);
    assert!(run.result.is_err() && run.summary().errors.len() == 2);
}

#[test]
fn a_stalled_recording_never_stalls_a_live_source_and_ends_without_a_hole() {
    let (stream, source_is_done) = live((0..6000).map(frame));
    let times_s = Arc::new(Mutex::new(Vec::new()));
    let logged = times_s.clone();
    let stalled = Hooked(move |note| {
        let _ = source_is_done.recv();
        if let Note::Logged { logged: output::Logged::Frame { frame, .. }, .. } = note {
            logged.lock().unwrap().push(frame.t_s);
        }
        Ok(())
    });
    let run = run(SMALL, stream, vec![Box::new(stalled)]);
    assert!(run.balanced_counts().frames == 6000 && run.error().contains("too far behind"));
    let times_s = times_s.lock().unwrap();
    assert!(
        times_s.len() > 1000 && times_s.iter().zip(0..).all(|(t_s, step)| *t_s == frame(step).t_s)
    );
}
