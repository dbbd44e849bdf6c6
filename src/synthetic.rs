//! This module writes the dataset that the demo trains on. It draws takes of the synthetic scene,
//! and saves them as ordinary videos with a `labels.csv`.

use std::fmt::Write;
use std::path::Path;

use crate::Result;
use crate::dataset::{LABELS_FILE, VIDEOS_FOLDER};
use crate::files::atomic;
use crate::scene::{Painter, Take};
use crate::video::gst::VideoWriter;

pub const TAKES: u64 = 20;
const TAKE_S: f64 = 84.0;
/// The videos are small and have few frames, since drawing them is most of the wait for the demo.
const SIZE: (u32, u32) = (256, 144);
const FPS: f64 = 4.0;

/// `after_each` is called when a take is written, and can end the work with an error.
pub fn write(folder: &Path, after_each: &dyn Fn() -> Result<()>) -> Result<()> {
    let name = |seed: u64| format!("take_{seed:02}");
    let take = |seed| Take { seed, duration_s: TAKE_S };
    write_labels(&folder.join(LABELS_FILE), (0..TAKES).map(|seed| (name(seed), take(seed))))?;

    (0..TAKES).try_for_each(|seed| {
        let path = folder.join(VIDEOS_FOLDER).join(name(seed) + ".webm");
        atomic::check_writable(&path, [])?;
        let (mut painter, mut writer) =
            (Painter::new(take(seed), SIZE.0, SIZE.1)?, VideoWriter::new(&path)?);
        for t_s in (0..(TAKE_S * FPS) as u32).map(|frame| f64::from(frame) / FPS) {
            writer.write(&painter.draw(t_s), t_s)?;
        }
        writer.finish().and_then(|()| after_each())
    })
}

/// Each take comes with the name that its rows are to have.
pub fn write_labels(path: &Path, takes: impl IntoIterator<Item = (String, Take)>) -> Result<()> {
    let mut labels = String::from("video,start_s,end_s,verb,noun\n");
    for (name, take) in takes {
        for act in take.acts() {
            let (start_s, end_s, verb, noun) = (act.start_s, act.end_s, act.verb(), act.noun());
            let _ = writeln!(labels, "{name},{start_s:.2},{end_s:.2},{verb},{noun}");
        }
    }
    atomic::write(path, labels.as_bytes())
}
