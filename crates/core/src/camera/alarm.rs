//! An `Alarm` turns the verdicts on single pictures into a fault that begins and ends, so that what
//! a user is told does not flicker.

use super::Camera;

/// A fault begins with this many bad pictures in a row, and ends with this many good ones.
const PICTURES_TO_BEGIN: u32 = 2;
const PICTURES_TO_END: u32 = 3;
/// A fault takes another name once this many pictures in a row have had that one.
const PICTURES_TO_RENAME: u32 = 8;

#[derive(Clone, Copy, Default)]
pub struct Alarm {
    fault: Option<Camera>,
    /// The newest picture's fault, and how many in a row have had it.
    newest: Option<Camera>,
    alike: u32,
    bad: u32,
}

impl Alarm {
    pub fn note(&mut self, camera: Camera) {
        let found = Some(camera).filter(|camera| *camera != Camera::Ok);
        self.alike = if found == self.newest { self.alike.saturating_add(1) } else { 1 };
        self.bad = if found.is_some() { self.bad.saturating_add(1) } else { 0 };
        self.newest = found;
        let is_settled = match (self.fault, found) {
            (None, _) => self.bad >= PICTURES_TO_BEGIN,
            (Some(_), None) => self.alike >= PICTURES_TO_END,
            (Some(_), Some(_)) => self.alike >= PICTURES_TO_RENAME,
        };
        if is_settled {
            self.fault = found;
        }
    }

    pub fn fault(&self) -> Option<Camera> {
        self.fault
    }
}
