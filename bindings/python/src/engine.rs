//! This is the class `forelook.Engine`. Its doc comments are its docstrings.

use std::num::NonZeroU16;
use std::path::PathBuf;

use forelook::binding::{Input, StreamEngine};
use forelook::{Model, Options, Pixels};
use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::errors::{invalid_option, raised};
use crate::frames::{self, Frame};
use crate::prediction::Prediction;

/// Predicts for one stream of pictures or features.
///
/// `model` is the path of a model file. Its backbone is loaded with the first picture, and downloaded
/// then if need be; `backbone` gives the path of its weights instead. `precision` is "f32", "f16" or
/// "int8", and `threads` share each step. With `any_scene` no scene is called unfamiliar, and with
/// `tripod` no picture frozen. `announce`, such as 0.8, is the share of announcements that must be right.
///
/// Any thread may call an engine, and its calls take turns. Give each stream an engine of its own.
#[pyclass(frozen, module = "forelook")]
pub struct Engine {
    /// This is locked only without the GIL, so the two can never wait for each other.
    engine: Mutex<StreamEngine>,
    /// The time between predictions, in seconds.
    #[pyo3(get)]
    step_s: f64,
    /// The predicted action is the first to start at least this many seconds later.
    #[pyo3(get)]
    horizon_s: f64,
    /// The number of values in one frame's features.
    #[pyo3(get)]
    feature_dim: usize,
    /// The verbs that the model knows.
    #[pyo3(get)]
    verbs: Vec<String>,
    /// The nouns that the model knows.
    #[pyo3(get)]
    nouns: Vec<String>,
}

#[pymethods]
impl Engine {
    #[new]
    #[pyo3(signature = (model, *, backbone=None, precision="f32", threads=1, any_scene=false, tripod=false, announce=None))]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keyword arguments")]
    fn new(
        py: Python,
        model: PathBuf,
        backbone: Option<PathBuf>,
        precision: &str,
        threads: i64,
        any_scene: bool,
        tripod: bool,
        announce: Option<f64>,
    ) -> PyResult<Self> {
        let mut options = Options::default();
        let count = u16::try_from(threads).ok().and_then(NonZeroU16::new);
        let refusal = || invalid_option(format!("`threads` cannot be {threads}. Give 1 or more."));
        options.threads = count.ok_or_else(refusal)?;
        options.precision = precision.parse().map_err(raised)?;
        (options.any_scene, options.tripod, options.announce) = (any_scene, tripod, announce);
        let load = || {
            let model = Model::load(model)?;
            let [verbs, nouns] = [model.verbs(), model.nouns()]
                .map(|all| all.iter().map(|it| it.to_string()).collect());
            let (step_s, horizon_s, feature_dim) =
                (model.step_s(), model.horizon_s(), model.feature_dim());
            let engine = Mutex::new(StreamEngine::new(model, backbone.as_deref(), options)?);
            Ok(Self { engine, step_s, horizon_s, feature_dim, verbs, nouns })
        };
        py.detach(load).map_err(raised)
    }

    /// Takes the frame at `t_s` seconds, and gives a `Prediction` if it is a step's, or else None.
    ///
    /// `frame` is a uint8 picture of [height, width, 3], or a row of features. A picture is RGB unless
    /// `color` is "bgr", as OpenCV's are. Push every frame, at any rate. Other threads run meanwhile,
    /// and must not write to the frame. After an exception the stream is as it was.
    #[pyo3(signature = (t_s, frame, *, color="rgb"))]
    fn push(&self, t_s: f64, frame: &Bound<PyAny>, color: &str) -> PyResult<Option<Prediction>> {
        let (py, frame) = (frame.py(), Frame::of(frame, frames::is_bgr(color)?)?);
        let input = match &frame {
            Frame::Features(array) => Input::Features(array.as_slice()?),
            Frame::Picture { array, is_bgr } => {
                let ([width, height], bytes) = (frames::size(array), array.as_slice()?);
                let pixels = if *is_bgr { Pixels::bgr } else { Pixels::rgb };
                Input::Picture(pixels(bytes, width, height, 3 * width as usize).map_err(raised)?)
            }
        };
        let push = || {
            let mut engine = self.engine.lock();
            engine.push(t_s, input).map(|pushed| (pushed, engine.warning()))
        };
        let (pushed, warning) = py.detach(push).map_err(raised)?;
        if let Some(warning) = warning {
            py.import("warnings")?.call_method1("warn", (warning,))?;
        }
        Ok(pushed.map(|(record, announcement)| Prediction { record, announcement }))
    }

    /// Says that `steps` steps were lost before the next frame, as when a camera reconnects.
    fn report_gap(&self, py: Python, steps: u64) {
        py.detach(|| self.engine.lock().engine().report_gap(steps));
    }

    /// Empties the model's memory and its place in the task, as when the wearer starts afresh.
    fn forget(&self, py: Python) {
        py.detach(|| self.engine.lock().engine().forget());
    }

    /// Forgets the stream, to start another.
    fn reset(&self, py: Python) {
        py.detach(|| self.engine.lock().reset());
    }
}
