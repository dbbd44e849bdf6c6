//! These tests cover the video stages and the other outputs under trouble, and the timing of each
//! stage. As in `tests`, threads are ordered by channels, and a sleep only stands in for slow work.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use crossbeam_channel::Sender;
use forelook_core::features::Backbone;
use forelook_core::model::Shape;
use forelook_core::testing::{SMALL, lively_model};

use super::feed::FeedItem;
use super::output::{Note, Subscription};
use super::tests::{HookedEncoder, Run, frame, latch, live};
use super::*;
use crate::Error;
use crate::picture::Picture;
use crate::video::{Capture, DecodedFrame, FrameImage, Polled, Timing};

/// A camera that gives ten seconds at 60 fps.
struct Camera {
    next: u32,
    converted: Arc<AtomicUsize>,
    /// The camera drops this once it has sent every frame.
    release: Option<Sender<()>>,
}

impl Capture for Camera {
    fn poll(&mut self) -> Result<Polled> {
        let (t_s, converted) = (f64::from(self.next) / 60.0, self.converted.clone());
        self.next += 1;
        if t_s >= 10.0 {
            self.release = None;
            return Ok(Polled::End);
        }
        let image = FrameImage::new(move || {
            converted.fetch_add(1, Ordering::Relaxed);
            Ok(Picture::new(4, 4))
        });
        Ok(Polled::Frame(DecodedFrame::new(t_s, Duration::ZERO, image)))
    }

    fn timing(&self) -> Timing {
        Timing::Stored
    }
}

/// A camera that gives one picture.
struct OneShot(Option<DecodedFrame>);

impl Capture for OneShot {
    fn poll(&mut self) -> Result<Polled> {
        Ok(self.0.take().map_or(Polled::End, Polled::Frame))
    }

    fn timing(&self) -> Timing {
        Timing::Stored
    }
}

fn backbone() -> Arc<Backbone> {
    Arc::new(Backbone::thumbnail("2x2".parse().ok()).unwrap())
}

/// An output that calls its hook with each note.
struct HookedOutput<F>(F);

impl<F: FnMut(Note) -> Result<()> + Send> Output for HookedOutput<F> {
    fn name(&self) -> &'static str {
        "recording"
    }

    fn subscription(&self) -> Subscription {
        Subscription::Log { has_pictures: false }
    }

    fn take(&mut self, note: Note) -> Result<()> {
        self.0(note)
    }

    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}

fn run(shape: Shape, stream: Stream, outputs: Vec<Box<dyn Output>>) -> Run {
    run_with(shape, stream, outputs, || Ok(()))
}

fn run_with(
    shape: Shape,
    stream: Stream,
    outputs: Vec<Box<dyn Output>>,
    before_encoding: impl FnMut() -> Result<()> + Send + 'static,
) -> Run {
    let (model, records) = (lively_model(shape, 0), Arc::new(Mutex::new(Vec::new())));
    let written = records.clone();
    let sink = Box::new(move |record: &Record| {
        written.lock().unwrap().push(record.clone());
        Ok(())
    });
    let (mut backend, streams) = (tests::on_cpu(&model), vec![stream]);
    backend.encoder = Box::new(HookedEncoder(backend.encoder, before_encoding));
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
    let converted = Arc::<AtomicUsize>::default();
    let camera = Box::new(Camera { next: 0, converted: converted.clone(), release: None });
    let stream = Stream::new("camera", Input::Video(camera, backbone()), Speed::Max);
    let counts = run(Shape { dim: 12, ..SMALL }, stream, Vec::new()).balanced_counts();
    assert_eq!(
        (counts.frames, counts.predictions, converted.load(Ordering::Relaxed)),
        (600, 40, 40)
    );
}

#[test]
fn slow_work_is_timed_in_its_own_stage_and_only_once() {
    const CAPTURE: Duration = Duration::from_millis(20);
    const CONVERT: Duration = Duration::from_millis(40);
    const ENCODER: Duration = Duration::from_millis(80);
    let image = FrameImage::new(|| {
        std::thread::sleep(CONVERT);
        Ok(Picture::new(4, 4))
    });
    // A lone frame hardly waits, so the latency has no slack to hide time that is counted twice.
    let camera = Box::new(OneShot(Some(DecodedFrame::new(0.0, CAPTURE, image))));
    let stream = Stream::new("camera", Input::Video(camera, backbone()), Speed::Max);
    let run = run_with(Shape { dim: 12, ..SMALL }, stream, Vec::new(), || {
        std::thread::sleep(ENCODER);
        Ok(())
    });
    assert_eq!(run.balanced_counts().predictions, 1);

    let ByStage(stages) = run.summary().stages_ms.as_ref().unwrap();
    for (stage, least) in [("capture", CAPTURE), ("convert", CONVERT), ("encoder", ENCODER)] {
        let (_, ms) = stages.iter().find(|(name, _)| *name == stage).unwrap();
        assert!(*ms >= latency::milliseconds(least), "{stage} lost time: {stages:?}");
    }
    // Waiting is left out, since it is whatever remains of the latency and stops at zero.
    let working = stages.iter().filter(|(name, _)| *name != "waiting");
    let working_ms: f64 = working.map(|(_, ms)| ms).sum();
    let latency_ms = run.predictions(0)[0].latency_ms;
    assert!(working_ms <= latency_ms + 0.005, "{stages:?} exceed {latency_ms} ms");
}

#[test]
fn a_stuck_backbone_gets_the_newest_frame_and_the_rest_are_counted() {
    let ((release, camera_is_done), ledger) = (latch(), Arc::new(Ledger::new(1).unwrap()));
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
    let (source, backbone) = video_stages::new(context, backbone(), 0.25, Speed::Max, 1);
    let (feed, items) = bounded(64);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            source.run(Box::new(Camera {
                next: 0,
                converted: Arc::default(),
                release: Some(release),
            }))
        });
        let _ = camera_is_done.recv();
        backbone.run(&feed);
    });
    let time_of = |item: Result<FeedItem>| match item {
        Ok(FeedItem::Frame(captured)) => captured.frame.t_s,
        _ => f64::NAN,
    };
    assert_eq!(items.try_iter().map(time_of).collect::<Vec<_>>(), [9.75]);
    assert_eq!(ledger.counts(0).dropped.slow_backbone, 39);
}

#[test]
fn a_failed_output_raises_an_event_and_predictions_go_on() {
    let failing = HookedOutput(|_| Err(Error::new("the disk is full", "Free it")));
    let panicking = HookedOutput(|_| panic!("a bug"));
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
    let stalled = HookedOutput(move |note| {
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
