//! One video, or the streams of one recording, can be scored as a dataset of their own. Their labels
//! come from a file that may also be of many other videos.

use std::path::Path;

use super::names::{self, loosely};
use super::{Dataset, Manifest, Segment, Video, labels};
use crate::{Error, Result, text};

impl Dataset {
    /// Each of `videos` comes with the names that labels may call it by, the best first. Those that
    /// no row names are given back beside the dataset. The labels' splits are dropped.
    pub fn of_loose_videos(
        videos: Vec<(Video, Vec<String>)>,
        (manifest, dim): (Manifest, usize),
        labels_path: Option<&Path>,
    ) -> Result<(Self, Vec<Video>)> {
        let rows = labels_path.map(read).transpose()?.unwrap_or_default();
        let labels_path = labels_path.unwrap_or("".as_ref()).to_owned();
        let row_names: Vec<_> = rows.iter().map(|row| loosely(&row.video)).collect();
        let (mut segments, mut labelled, mut unlabelled) = (Vec::new(), Vec::new(), Vec::new());
        for (video, aliases) in videos {
            let name = aliases.iter().map(|it| loosely(it)).find(|it| row_names.contains(it));
            let own = rows.iter().zip(&row_names).filter(|(_, own)| Some(*own) == name.as_ref());
            let own = own.map(|(row, _)| Segment {
                video: video.name.clone(),
                split: None,
                ..row.clone()
            });
            // A run that was stopped early holds only the start of its video.
            let end_s = manifest.time_s(video.frames);
            let (within, later): (Vec<_>, Vec<_>) = own.partition(|row| row.start_s <= end_s);
            if !later.is_empty() {
                tracing::warn!(
                    "{}: `{}` ends at {end_s:.1} s, so the labels that start later are left out: {} of {}.",
                    labels_path.display(),
                    video.name,
                    later.len(),
                    later.len() + within.len()
                );
            }
            if within.is_empty() { &mut unlabelled } else { &mut labelled }.push(video);
            segments.extend(within);
        }
        if let (false, true, Some(Video { name, .. })) =
            (rows.is_empty(), segments.is_empty(), unlabelled.first())
        {
            let nearest = text::closest(name, rows.iter().map(|row| names::stem(&row.video)));
            let hint =
                nearest.filter(|it| it != name).map(|it| format!(" (the nearest is `{it}`)"));
            let remedy = format!("Put that name in the `video` column{}", hint.unwrap_or_default());
            return Err(
                Error::new(format!("no row is within `{name}`"), remedy).in_file(&labels_path)
            );
        }
        labels::sort(&mut segments);
        labelled.sort_by(|a, b| a.name.cmp(&b.name));
        let (videos, classes, other_files) = (labelled, None, Vec::new());
        Ok((
            Self { manifest, dim, videos, segments, classes, labels_path, other_files },
            unlabelled,
        ))
    }
}

fn read(path: &Path) -> Result<Vec<Segment>> {
    let rows = labels::read(path)?;
    names::require_distinct(&rows).map_err(|error| error.in_file(path)).map(|()| rows)
}
