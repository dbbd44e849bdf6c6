//! Checks an import for mistakes that no one file shows. It compares the row counts with the
//! published ones, and reads every clip from the features.

use std::path::Path;

use super::{FeatureFacts, Import, Labels};
use crate::dataset::lmdb::Lmdb;
use crate::dataset::{Benchmark, ClipSet, Dataset, Manifest, Sampling, Segment, Split, Video};
use crate::{Error, Result};

/// These are the widths of RULSTM's TSN features and of its object detector's.
const RULSTM_DIMS: [usize; 2] = [1024, 352];

/// Warns if a split has not the published number of rows, since a file that was cut at the end of a
/// line is still valid.
pub fn warn_of_other_counts(found: &Labels) {
    let published: [&[usize]; 2] = match found.benchmark {
        Some(Benchmark::Egtea) => [&[8299, 8300], &[2022, 2021]],
        Some(Benchmark::Ek55) => [&[23_493], &[4979]],
        Some(Benchmark::Ek100) => [&[67_217], &[9668]],
        None => return,
    };
    for (split, published) in [Split::Train, Split::Test].into_iter().zip(published) {
        let rows = found.segments.iter().filter(|segment| segment.split == Some(split)).count();
        if rows > 0 && !published.contains(&rows) {
            tracing::warn!(
                "there are {rows} {} rows where the published files have {}, so results will not compare with others'.",
                split.name(),
                published[0]
            );
        }
    }
}

/// Reads every labelled clip from the features at `path`.
pub fn read_all(
    import: &Import,
    found: &Labels,
    manifest: &Manifest,
    path: &Path,
    sampling: Sampling,
    after_each: &dyn Fn(usize, usize) -> Result<()>,
) -> Result<FeatureFacts> {
    let open = |segments: &[Segment]| {
        Dataset::new(segments.to_vec(), import.labels.to_owned(), manifest.clone(), path)
    };
    let lacks_challenge = (!found.unlabelled.is_empty()).then(|| open(&found.unlabelled).err());
    let dataset = open(&found.segments)?;
    dataset.warn_of_what_may_be_wrong();
    if let Some(error) = lacks_challenge.flatten() {
        tracing::warn!("no challenge submission can be made: {}.", error.cause());
    }
    let (dim, all) = (dataset.dim, dataset.segments.iter().collect::<Vec<_>>());
    if Lmdb::file_at(path).is_some() && !RULSTM_DIMS.contains(&dim) {
        tracing::warn!(
            "{}: read as float32, it has {dim} values a frame. If that is not your width, store them as float32.",
            path.display()
        );
    }
    let clips = ClipSet::survey(&dataset, sampling, &all, after_each)?.len();
    if clips == 0 {
        let cause = "no segment has a usable frame before its cutoff";
        return Err(Error::new(cause, "Check the type of its values, and --fps").in_file(path));
    }
    let own = import.split.unwrap_or(1);
    let is_named_for = |split: &u8| path.to_string_lossy().contains(&format!("_CE_s{split}_"));
    if let Some(other) = (1..=3).filter(|split| *split != own).find(is_named_for) {
        tracing::warn!(
            "by its name, this store's TSN was trained on split {other}, which holds test rows of split {own}."
        );
    }
    let sparse = dataset.videos.iter().any(Video::is_sparse);
    Ok(FeatureFacts { path: path.display().to_string(), dim, fps: manifest.fps, sparse, clips })
}
