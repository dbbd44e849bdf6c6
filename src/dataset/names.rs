//! Matches the video names that people write in their labels to the files that they mean. A name
//! may differ from its file's in folder, extension, letter case and spacing.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use super::{FEATURES_FOLDER, Segment, VIDEOS_FOLDER};
use crate::video::has_video_extension;
use crate::{Error, Result, array, text};

/// Says what kind of files the names are matched against.
#[derive(Clone, Copy)]
pub enum Listing<'a> {
    Features(&'a Path),
    Videos,
}

pub fn by_name(paths: Vec<PathBuf>) -> Result<BTreeMap<String, PathBuf>> {
    let mut files = BTreeMap::new();
    for path in paths {
        let name = if path.is_dir() { path.file_name() } else { path.file_stem() };
        let name = name.unwrap_or_default().to_string_lossy().nfc().collect();
        if let Some(twin) = files.insert(name, path.clone()) {
            let cause = format!("it and {} are of the same video", twin.display());
            return Err(Error::new(cause, "Remove one").in_file(&path));
        }
    }
    Ok(files)
}

/// Gives each segment the name of its file.
pub fn resolve(
    segments: &mut [Segment],
    files: &BTreeMap<String, PathBuf>,
    listing: Listing,
) -> Result<()> {
    require_distinct(segments)?;
    let (mut matched, mut alike) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
    files.keys().for_each(|name| alike.entry(loosely(name)).or_default().push(name.as_str()));
    for segment in segments {
        if !matched.contains_key(&segment.video) {
            let name = find(&segment.video, files, &alike, listing)
                .map_err(|error| error.on_line(segment.line))?;
            matched.insert(segment.video.clone(), name);
        }
        segment.video = matched[&segment.video].to_owned();
    }
    Ok(())
}

/// Refuses names such as `day1/a.mp4` and `day2/a.mp4`, which would both land on the video `a`. One
/// name may still be written with more or fewer of its folders.
pub fn require_distinct(segments: &[Segment]) -> Result<()> {
    let mut longest = BTreeMap::<_, (Vec<String>, &Segment)>::new();
    for segment in segments {
        let parts =
            segment.video.rsplit(['/', '\\']).filter(|part| !["", ".", ".."].contains(part));
        let is_own = |folder: &String| ![VIDEOS_FOLDER, FEATURES_FOLDER].contains(&folder.as_str());
        let folders: Vec<_> = parts.skip(1).map(str::to_lowercase).filter(is_own).collect();
        let (known, first) =
            longest.entry(stem(&segment.video).to_lowercase()).or_insert((Vec::new(), segment));
        if folders.len() > known.len() && folders.starts_with(known) {
            (*known, *first) = (folders, segment);
        } else if !known.starts_with(&folders) {
            let cause = format!(
                "`{}` and `{}` on line {} differ only in their folders, and videos are found by name",
                segment.video, first.video, first.line
            );
            let remedy = "Give each video a name of its own, or write one video's name one way";
            return Err(Error::new(cause, remedy).on_line(segment.line));
        }
    }
    Ok(())
}

/// Removes a name's folder, its extension, its letter case and any doubled spaces.
pub fn loosely(name: &str) -> String {
    let plain: String = stem(name).nfc().collect();
    plain.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The exact name wins. Failing that, it is sought among those that are loosely `alike`.
fn find<'a>(
    written: &str,
    files: &'a BTreeMap<String, PathBuf>,
    alike: &BTreeMap<String, Vec<&'a str>>,
    listing: Listing,
) -> Result<&'a str> {
    let plain = stem(written);
    if let Some((name, _)) = files.get_key_value(written).or_else(|| files.get_key_value(plain)) {
        return Ok(name);
    }
    let names = files.keys().map(String::as_str);
    match *alike.get(&loosely(written)).map_or(&[][..], Vec::as_slice) {
        [name] => Ok(name),
        [first, second, ..] => {
            let cause = format!("video `{written}` could be `{first}` or `{second}`");
            Err(Error::new(cause, "Write the name exactly"))
        }
        [] => {
            let hint =
                text::closest(plain, names).map(|name| format!(" (the nearest is `{name}`)"));
            let remedy = format!("Add the file, or correct the name{}", hint.unwrap_or_default());
            let file = match listing {
                Listing::Features(folder) => {
                    format!("{}/{plain}.npy", folder.file_name().unwrap_or_default().display())
                }
                Listing::Videos => format!("videos/{plain}.*"),
            };
            Err(Error::new(format!("there is no {file} for video `{written}`"), remedy))
        }
    }
}

/// Removes a name's folder, and the extension of a video or an array.
pub fn stem(written: &str) -> &str {
    let name = written.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or(written);
    let is_known = has_video_extension(Path::new(name)) || array::has_extension(Path::new(name));
    name.rsplit_once('.').filter(|_| is_known).map_or(name, |(stem, _)| stem)
}
