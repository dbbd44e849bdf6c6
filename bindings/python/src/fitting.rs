//! These are what `forelook.fit`, `forelook.evaluate` and the `forelook` command are built on.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;

use forelook::Model;
use forelook::binding::{self, OwnedPicture};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyIterator;

use crate::errors::raised;
use crate::frames::{self, Frame};

/// Runs the `forelook` command, and gives its exit status.
#[pyfunction]
pub fn main(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| forelook::cli::main_with(arguments))
}

/// Runs `train` or `eval`, and gives the JSON of its result. Ctrl-C ends it.
#[pyfunction]
pub fn call(py: Python, arguments: Vec<OsString>) -> PyResult<String> {
    let mut interruption = None;
    let is_interrupted = || {
        interruption = Python::attach(|py| py.check_signals()).err();
        interruption.is_some()
    };
    let outcome = py.detach(|| forelook::cli::call(arguments, is_interrupted));
    interruption.map_or_else(|| outcome.map_err(raised), Err)
}

/// Copies the rows of a labels file that name one of `videos`, and gives the other videos that it names.
#[pyfunction]
pub fn copy_labels(
    source: PathBuf,
    target: PathBuf,
    videos: Vec<String>,
    are_all_test: bool,
) -> PyResult<BTreeSet<String>> {
    binding::copy_labels([&source, &target], &videos, are_all_test).map_err(raised)
}

/// Writes the features of pictures into a dataset folder.
#[pyclass(frozen)]
pub struct Extractor(binding::Extractor);

#[pymethods]
impl Extractor {
    #[new]
    fn new(
        py: Python,
        model: Option<PathBuf>,
        backbone: Option<String>,
        settings: Vec<String>,
    ) -> PyResult<Self> {
        let load = || {
            let model = model.map(Model::load).transpose()?;
            binding::Extractor::new(model.as_ref(), backbone.as_deref(), &settings)
        };
        py.detach(load).map(Self).map_err(raised)
    }

    fn extract(
        &self,
        folder: PathBuf,
        name: &str,
        pictures: &Bound<PyAny>,
        fps: f64,
        color: &str,
    ) -> PyResult<()> {
        let (py, is_bgr) = (pictures.py(), frames::is_bgr(color)?);
        let (pictures, mut failure) = (pictures.try_iter()?.unbind(), None);
        let next = || {
            let next = Python::attach(|py| next_picture(pictures.bind(py).clone(), is_bgr));
            next.map_err(|error| failure = Some(error)).ok().flatten()
        };
        let outcome = py.detach(|| self.0.extract((&folder, name), fps, next));
        failure.map_or_else(|| outcome.map_err(raised), Err)
    }
}

fn next_picture(mut pictures: Bound<PyIterator>, is_bgr: bool) -> PyResult<Option<OwnedPicture>> {
    pictures.py().check_signals()?;
    let Some(frame) = pictures.next().transpose()? else { return Ok(None) };
    let Frame::Picture { array, is_bgr } = Frame::of(&frame, is_bgr)? else {
        return Err(PyTypeError::new_err("give a video's features as one array of [frames, dim]"));
    };
    let [width, height] = frames::size(&array);
    Ok(Some(OwnedPicture { bytes: array.as_slice()?.to_vec(), width, height, is_bgr }))
}
