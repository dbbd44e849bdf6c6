//! These are the structs that the library fills in. A caller reaches each through a pointer and never
//! makes one, so a later release can add fields at their ends.

use std::any::Any;
use std::ffi::{CString, c_char};
use std::ptr;

use forelook_core::{Action, Prediction, WINDOW};

use crate::status::c_text;

/// The number of frames that a prediction is made from.
pub const FORELOOK_WINDOW: usize = 10;
const _: () = assert!(FORELOOK_WINDOW == WINDOW);

/// A verb and a noun in UTF-8, with their probability.
#[repr(C)]
pub struct ForelookAction {
    /// What is done.
    pub verb: *const c_char,
    /// What it is done to. It is empty for an action that has no noun.
    pub noun: *const c_char,
    /// The probability of this pair.
    pub p: f32,
}

/// The wait until the next action starts, in seconds.
#[repr(C)]
pub struct ForelookWait {
    /// One wait in ten is shorter than this.
    pub p10: f32,
    /// Half of the waits are shorter than this.
    pub p50: f32,
    /// One wait in ten is longer than this.
    pub p90: f32,
}

/// What the wearer is doing and will do next. Its words are those of `forelook run`'s JSON record, and
/// each of its lists ends with a null pointer.
#[repr(C)]
pub struct ForelookPrediction {
    /// The time of the step, in seconds.
    pub t_s: f64,
    /// "warming", "ready" or "unsure".
    pub state: *const c_char,
    /// A list of why it is unsure: "camera", "unfamiliar", "lost_frames" or "low_probability".
    pub unsure_because: *const *const c_char,
    /// A list of the five likeliest next actions, best first.
    pub actions: *const *const ForelookAction,
    /// The next action to show or act on. It is held until another is clearly likelier.
    pub leading: *const ForelookAction,
    /// The action under way. It is null between actions, and for a model with no follower.
    pub now: *const ForelookAction,
    /// This is null for a model with no follower.
    pub starts_in_s: *const ForelookWait,
    /// A list of up to three actions that are expected after the next.
    pub then: *const *const ForelookAction,
    /// A list of up to three actions that were last done, oldest first.
    pub done: *const *const ForelookAction,
    /// The next action, at the one step at which it is worth saying, and otherwise null.
    pub announcement: *const ForelookAction,
    /// What is wrong with the newest picture, or "ok". It is null for features.
    pub camera: *const c_char,
    /// The fault to tell the wearer of, which does not flicker, or null.
    pub camera_fault: *const c_char,
    /// 1 if the scene is like those that the model was trained on, 0 if not, and -1 if that is not known.
    pub familiar: i32,
    /// How far each frame can be trusted, from 0 to 1, oldest first.
    pub reliability: [f32; FORELOOK_WINDOW],
    /// The places that hold no frame.
    pub padded: [bool; FORELOOK_WINDOW],
}

/// A prediction, with all that its pointers lead to.
pub struct OwnedPrediction {
    pub view: ForelookPrediction,
    _kept: Kept,
}

/// Each of these is a vector, whose values stay where they are when it is moved.
#[derive(Default)]
struct Kept(Vec<Box<dyn Any>>);

impl OwnedPrediction {
    pub fn of(own: &Prediction) -> Self {
        let mut kept = Kept::default();
        let reasons = own.unsure_because.iter().map(|reason| kept.text(reason.name())).collect();
        let wait = own.starts_in_s.map(|it| ForelookWait { p10: it.p10, p50: it.p50, p90: it.p90 });
        let view = ForelookPrediction {
            t_s: own.t_s,
            state: kept.text(own.state.name()),
            unsure_because: kept.list(reasons),
            actions: kept.actions(&own.actions),
            leading: kept.action(&own.leading),
            now: own.now.as_ref().map_or(ptr::null(), |action| kept.action(action)),
            starts_in_s: wait.map_or(ptr::null(), |wait| kept.values(vec![wait])),
            then: kept.actions(&own.then),
            done: kept.actions(&own.done),
            announcement: own.announcement.as_ref().map_or(ptr::null(), |it| kept.action(it)),
            camera: own.camera.map_or(ptr::null(), |camera| kept.text(camera.name())),
            camera_fault: own.camera_fault.map_or(ptr::null(), |fault| kept.text(fault.name())),
            familiar: own.familiar.map_or(-1, i32::from),
            reliability: own.reliability,
            padded: own.padded,
        };
        Self { view, _kept: kept }
    }
}

impl Kept {
    fn values<T: 'static>(&mut self, values: Vec<T>) -> *const T {
        let start = values.as_ptr();
        self.0.push(Box::new(values));
        start
    }

    fn text(&mut self, text: &str) -> *const c_char {
        self.values(CString::into_bytes_with_nul(c_text(text))).cast()
    }

    fn list<T: 'static>(&mut self, mut pointers: Vec<*const T>) -> *const *const T {
        pointers.push(ptr::null());
        self.values(pointers)
    }

    fn action(&mut self, own: &Action) -> *const ForelookAction {
        let (verb, noun) = (self.text(&own.verb), self.text(&own.noun));
        self.values(vec![ForelookAction { verb, noun, p: own.p }])
    }

    fn actions(&mut self, all: &[Action]) -> *const *const ForelookAction {
        let pointers = all.iter().map(|action| self.action(action)).collect();
        self.list(pointers)
    }
}
