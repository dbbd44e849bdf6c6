//! Finds single frames of a take for the page's player. The last take that was asked for stays
//! open, so that stepping through it does not open its video again for each frame.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::folder::Folder;
use super::settings::Settings;
use crate::video::{CaptureSettings, Location, Scrubber};
use crate::{Result, picture};

pub struct FrameReader {
    settings: Arc<Settings>,
    folder: Arc<Folder>,
    /// The open take, under a key that changes when its video does.
    open: Mutex<Option<(String, Scrubber)>>,
}

impl FrameReader {
    pub fn new(settings: &Arc<Settings>, folder: &Arc<Folder>) -> Self {
        Self { settings: settings.clone(), folder: folder.clone(), open: Mutex::default() }
    }

    /// Gives the take's frame at `t_s` as a JPEG, with the times that the player needs.
    pub fn jpeg_at(&self, name: &str, t_s: f64) -> Result<(Vec<u8>, Value)> {
        let take = self.folder.take(name)?;
        let key = format!("{} {:?}", take.name, self.settings.extraction().stamp(&take.path).ok());
        let mut open = self.open.lock();
        let reopen = || {
            let settings = CaptureSettings { fps: self.settings.fps, ..CaptureSettings::default() };
            Scrubber::open(Location::on_disk(&take.path)?, settings)
        };
        let kept = open.take().filter(|(open_key, _)| *open_key == key);
        let scrubber = kept.map_or_else(reopen, |(_, scrubber)| Ok(scrubber));
        let mut scrubber = scrubber.map_err(|error| error.at(&take.name))?;
        let frame = scrubber.at(t_s).map_err(|error| error.at(&take.name))?;
        *open = Some((key, scrubber));
        let facts =
            json!({"t_s": frame.t_s, "next_s": frame.next_s, "length_s": frame.stated_length_s});
        Ok((picture::jpeg(&*picture::shown(&frame.picture)?)?, facts))
    }
}
