//! Turning what GStreamer reports into a cause and a remedy.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use gstreamer as gst;
use gstreamer::prelude::*;
use gstreamer::{CoreError, MessageView, ResourceError, StreamError};

use super::survey;
use crate::{Error, Result};

const REPORT_DELAY: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Failure {
    pub error: Error,
    pub blame: Blame,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Blame {
    /// Trying again cannot help, as with a missing plug-in.
    Setup,
    /// The other end answered, and said no.
    Refusal,
    /// The device, network or disk.
    Link,
    /// The bytes are not good video.
    Data,
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, blame: Blame::Setup }
    }
}

/// What a pipeline's own threads have reported. Other messages are discarded, or they would pile up.
#[derive(Clone, Default)]
pub struct Findings(Arc<Mutex<Found>>);

#[derive(Default)]
struct Found {
    failure: Option<Failure>,
    /// Only a fault if the pipeline then fails: it may be for a track that nobody wants.
    missing: Option<Error>,
    has_ended: bool,
}

impl Findings {
    pub fn watch(pipeline: &gst::Pipeline) -> Result<Self> {
        let findings = Self::default();
        let bus = pipeline.bus().ok_or_else(|| Error::bug("a pipeline has no bus"))?;
        let heard = findings.clone();
        bus.set_sync_handler(move |_, message| {
            match message.view() {
                MessageView::Error(error) => heard.fail(classify(error)),
                MessageView::Eos(_) => heard.found().has_ended = true,
                MessageView::Element(element) => {
                    if let Some(missing) = element.structure().and_then(missing_plugin) {
                        heard.found().missing = Some(missing);
                    }
                }
                _ => {}
            }
            gst::BusSyncReply::Drop
        });
        Ok(findings)
    }

    /// `decodebin` discards the errors of an element that it is still setting up, and then waits for
    /// ever. A demuxer reads on a thread of its own, so it can fail in just that moment.
    pub fn overhear(&self, demuxer: &gst::Element) {
        let Some(onward) = demuxer.bus() else { return };
        let (own, heard) = (gst::Bus::new(), self.clone());
        own.set_sync_handler(move |_, message| {
            if let MessageView::Error(error) = message.view() {
                heard.fail(classify(error));
            }
            let _ = onward.post(message.to_owned());
            gst::BusSyncReply::Drop
        });
        demuxer.set_bus(Some(&own));
    }

    /// The first failure is the cause of the rest.
    pub fn fail(&self, failure: Failure) {
        let mut found = self.found();
        let missing = found.missing.clone().filter(|_| failure.blame == Blame::Setup);
        found.failure.get_or_insert(missing.map_or(failure, Failure::from));
    }

    pub fn failure(&self) -> Option<Failure> {
        self.found().failure.clone()
    }

    /// What was reported, or `symptom` if nothing was.
    pub fn explain(&self, symptom: &str) -> Failure {
        // A failure's effect can be seen a moment before its report.
        let asked = Instant::now();
        while self.failure().is_none() && asked.elapsed() < REPORT_DELAY {
            std::thread::sleep(REPORT_DELAY / 100);
        }
        let error = Error::new(symptom, "Set GST_DEBUG=2 to see what GStreamer says");
        self.failure().unwrap_or(Failure { error, blame: Blame::Link })
    }

    pub fn has_ended(&self) -> bool {
        self.found().has_ended
    }

    fn found(&self) -> MutexGuard<'_, Found> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn classify(message: &gst::message::Error) -> Failure {
    let error = message.error();
    // The first line of the details is a place in GStreamer's source.
    let details = message.debug().unwrap_or_default();
    let details = details.lines().nth(1).map(|line| format!(" ({})", line.trim_end_matches('.')));
    let said = error.message().lines().next().unwrap_or_default().trim_end_matches('.');
    let told = format!("{said}{}", details.unwrap_or_default());

    let sender = message.src().and_then(|sender| sender.downcast_ref::<gst::Element>()?.factory());
    let is_from_http = sender.is_some_and(|factory| factory.name() == "souphttpsrc");

    let (cause, remedy, blame) = match (error.kind::<ResourceError>(), error.kind()) {
        (Some(ResourceError::NotAuthorized), _) => {
            (told, "Check the user name, password and permissions", Blame::Refusal)
        }
        (Some(ResourceError::NotFound), _) => (told, "Check the address", Blame::Refusal),
        (Some(ResourceError::Busy), _) => (told, "Close the program that is using it", Blame::Link),
        (Some(ResourceError::NoSpaceLeft), _) => {
            (told, "Free some space, or use another disk", Blame::Link)
        }
        (Some(ResourceError::Write), _) => {
            (told, "Check that the disk has room, or that the link is up", Blame::Link)
        }
        (Some(_), _) => (told, "Check the address, and that the source is on", Blame::Link),
        (_, Some(StreamError::TypeNotFound | StreamError::WrongType)) => (
            "it is not a video in any format that GStreamer knows".to_owned(),
            "Check that it plays elsewhere",
            Blame::Data,
        ),
        (_, kind)
            if kind == Some(StreamError::CodecNotFound)
                || error.matches(CoreError::MissingPlugin) =>
        {
            (told, "Run `forelook doctor`", Blame::Setup)
        }
        // It says no more than this when a connection is refused or breaks.
        _ if is_from_http && told.contains("reason error") => (
            "the connection failed".to_owned(),
            "Check the address, and that the source is on",
            Blame::Link,
        ),
        _ => (told, "Check that it is whole, and plays elsewhere", Blame::Data),
    };
    Failure { error: Error::new(cause, remedy), blame }
}

fn missing_plugin(report: &gst::StructureRef) -> Option<Error> {
    if !report.has_name("missing-plugin") {
        return None;
    }
    let Ok(caps) = report.get::<gst::Caps>("detail") else {
        return report.get::<&str>("detail").ok().map(survey::missing);
    };
    let format = caps.structure(0)?.name();
    if format == "text/plain" || format == "application/xml" || format == "text/html" {
        return Some(Error::new("it is text, not a video", "Check the path or address"));
    }
    let name = report.get::<&str>("name").unwrap_or("decoder");
    (!format.starts_with("audio/")).then(|| survey::missing_decoder(name, format))
}
