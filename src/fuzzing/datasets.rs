//! These fuzz targets cover the parsers of tables. They read labels, edits to labels, dataset
//! folders, public datasets and other methods' predictions.

use std::sync::LazyLock;

use super::scratch::{Scratch, fixture};
use crate::corruption::{Condition, Severity};
use crate::dataset::import::Import;
use crate::dataset::{ClipSet, Dataset, Edit, LabelFile, Sampling, Segment, labels};
use crate::evaluate::{Trial, outside};
use crate::teach::hotkeys;
use crate::{Error, Result, text};

const SAMPLING: Sampling = Sampling { horizon_s: 1.0, step_s: 0.25 };

/// What is read must come back the same once we have written it.
pub fn labels(bytes: &[u8]) -> Result<()> {
    let parse = |bytes: &[u8]| -> Result<Vec<Segment>> {
        let (segments, _) = labels::parse_all(&text::decode(bytes)?)?;
        Ok(segments.into_iter().map(|segment| Segment { line: 0, ..segment }).collect())
    };
    let segments = parse(bytes)?;
    assert_eq!(parse(&labels::to_csv(&segments)?).map_err(Error::bug)?, segments);
    Ok(())
}

/// An edit or a merge that is accepted must leave a file that can be read.
pub fn editing(bundle: &[u8]) -> Result<()> {
    let scratch = Scratch::unpack(bundle)?;
    let file = LabelFile::of(scratch.folder());
    let edits: Vec<Edit> = serde_json::from_slice(&scratch.read_or_empty("edits.json"))
        .map_err(|error| Error::new(error, "Send edits"))?;
    file.read()?;
    file.apply(&edits)?;
    file.read().map_err(Error::bug)?;
    file.merge(crate::dataset::parse_added(&scratch.read_or_empty("added.csv"))?)?;
    file.read().map(drop).map_err(Error::bug)
}

pub fn folder(bundle: &[u8]) -> Result<()> {
    let scratch = Scratch::unpack(bundle)?;
    let features = scratch.folder().join("features");
    if !features.exists() {
        std::os::unix::fs::symlink(fixture("data/features"), features).map_err(Error::bug)?;
    }
    let dataset = Dataset::open(scratch.folder())?;
    hotkeys::read(
        scratch.folder(),
        dataset.segments.iter().map(|segment| [&segment.verb, &segment.noun]),
    )?;
    let clips = all_clips(&dataset)?;
    (0..clips.len()).try_for_each(|index| clips.clip(index).map(drop))
}

pub fn import(bundle: &[u8]) -> Result<()> {
    let scratch = Scratch::unpack(bundle)?;
    let (labels, out) = (scratch.folder(), Scratch::new()?);
    let import = Import {
        labels,
        features: None,
        split: None,
        fps: None,
        first_frame_s: None,
        extractor: None,
    };
    import.run(out.folder(), |_| SAMPLING, &|_, _| Ok(())).map(drop)
}

pub fn predictions(bytes: &[u8]) -> Result<()> {
    static DATASET: LazyLock<Result<Dataset>> = LazyLock::new(|| Dataset::open(&fixture("data")));
    let (clips, scratch) = (all_clips(DATASET.as_ref().map_err(Error::bug)?)?, Scratch::new()?);
    let trial = Trial { clips: &clips, conditions: &[Condition::Clean], seed: 0 };
    outside::score(&trial, Severity::High, &scratch.write("predictions.csv", bytes)?).map(drop)
}

fn all_clips(dataset: &Dataset) -> Result<ClipSet<'_>> {
    let sampling = SAMPLING.no_faster_than(dataset.manifest.fps);
    let segments: Vec<_> = dataset.segments.iter().collect();
    ClipSet::survey(dataset, sampling, &segments, &|_, _| Ok(()))
}
