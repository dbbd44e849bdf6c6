//! These are the classes that a prediction is made of. Each field becomes a Python object only when it
//! is read, so a step costs little. Doc comments are docstrings.

use forelook::binding::PredictionRecord;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyString;

/// What the wearer is doing and will do next. It has every key of `forelook run`'s JSON record.
#[pyclass(frozen, module = "forelook")]
pub struct Prediction {
    pub record: PredictionRecord,
    pub announcement: Option<forelook::Action>,
}

/// A verb and a noun, with their probability. `str` gives the two as words.
#[pyclass(frozen, get_all, eq, module = "forelook")]
#[derive(PartialEq)]
pub struct Action {
    /// What is done.
    verb: String,
    /// What it is done to. It is empty for an action that has no noun.
    noun: String,
    /// The probability of this pair.
    p: f64,
}

/// The wait until the next action starts, in seconds. Eight starts in ten lie between `p10` and `p90`.
#[pyclass(frozen, get_all, eq, module = "forelook")]
#[derive(PartialEq)]
pub struct Wait {
    /// One wait in ten is shorter than this.
    p10: f64,
    /// Half of the waits are shorter than this.
    p50: f64,
    /// One wait in ten is longer than this.
    p90: f64,
}

/// Gives the number that the JSON record has, which is the shortest that stands for this float32.
fn as_printed(value: f32) -> f64 {
    value.to_string().parse().unwrap_or(value.into())
}

fn action(own: &forelook::Action) -> Action {
    Action { verb: own.verb.to_string(), noun: own.noun.to_string(), p: as_printed(own.p) }
}

fn actions(all: &[forelook::Action]) -> Vec<Action> {
    all.iter().map(action).collect()
}

#[pymethods]
impl Prediction {
    /// Always "prediction".
    #[getter]
    fn r#type(&self) -> &'static str {
        "prediction"
    }

    /// Always "0", since an engine has one stream.
    #[getter]
    fn stream(&self) -> String {
        self.record.stream.0.to_string()
    }

    /// Counts the stream's predictions from 0.
    #[getter]
    fn seq(&self) -> u64 {
        self.record.seq
    }

    /// The time of the step, in seconds.
    #[getter]
    fn t(&self) -> f64 {
        self.record.t_s
    }

    /// The predicted action is the first to start at `t + horizon_s` or later.
    #[getter]
    fn horizon_s(&self) -> f64 {
        self.record.horizon_s
    }

    /// "unsure", for the reasons in `unsure_because`. Otherwise "warming" until the window has filled, then "ready".
    #[getter]
    fn state(&self) -> &'static str {
        self.record.state.name()
    }

    /// The five likeliest next actions, best first.
    #[getter]
    fn actions(&self) -> Vec<Action> {
        actions(&self.record.actions)
    }

    /// The next action to show or act on. It is held until another is clearly likelier.
    #[getter]
    fn leading(&self) -> Action {
        action(&self.record.leading)
    }

    /// The action under way. It is None between actions, and for a model with no follower.
    #[getter]
    fn now(&self) -> Option<Action> {
        self.record.now.as_ref().map(action)
    }

    /// The wait until the next action starts. It is None for a model with no follower.
    #[getter]
    fn starts_in_s(&self) -> Option<Wait> {
        let wait = self.record.starts_in_s?;
        let [p10, p50, p90] = [wait.p10, wait.p50, wait.p90].map(as_printed);
        Some(Wait { p10, p50, p90 })
    }

    /// Up to three actions that are expected after the next. It is None for a model with no follower.
    #[getter]
    fn then(&self) -> Option<Vec<Action>> {
        self.record.then.as_deref().map(actions)
    }

    /// Up to three actions that were last done, oldest first. It is None for a model with no follower.
    #[getter]
    fn done(&self) -> Option<Vec<Action>> {
        self.record.done.as_deref().map(actions)
    }

    /// How far each of the ten frames can be trusted, from 0 to 1, oldest first.
    #[getter]
    fn reliability(&self) -> Vec<f64> {
        self.record.reliability.map(as_printed).into()
    }

    /// Which of the ten places hold no frame.
    #[getter]
    fn padded(&self) -> Vec<bool> {
        self.record.padded.into()
    }

    /// What is wrong with the newest picture, or "ok". It is None for features.
    #[getter]
    fn camera(&self) -> Option<&'static str> {
        self.record.camera.map(|camera| camera.name())
    }

    /// The fault to tell the wearer of, which does not flicker. It is None while there is none.
    #[getter]
    fn camera_fault(&self) -> Option<&'static str> {
        self.record.camera_fault.map(|camera| camera.name())
    }

    /// Whether the scene is like those that the model was trained on, where that is known.
    #[getter]
    fn familiar(&self) -> Option<bool> {
        self.record.familiar
    }

    /// Any of "camera", "unfamiliar", "lost_frames" and "low_probability".
    #[getter]
    fn unsure_because(&self) -> Vec<&'static str> {
        self.record.unsure_because.iter().map(|reason| reason.name()).collect()
    }

    /// How long the step took, in milliseconds.
    #[getter]
    fn latency_ms(&self) -> f64 {
        self.record.latency_ms
    }

    /// When the prediction was made, in seconds since the Unix epoch.
    #[getter]
    fn wall_time_s(&self) -> f64 {
        self.record.wall_time_s
    }

    /// The next action, at the one step at which it is worth saying. It needs the engine's `announce`.
    #[getter]
    fn announcement(&self) -> Option<Action> {
        self.announcement.as_ref().map(action)
    }

    /// Gives the record that `forelook run` would print, as a dict.
    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let text = serde_json::to_string(&self.record);
        let text = text.map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
        let record = py.import("json")?.call_method1("loads", (text,))?;
        record.set_item("type", self.r#type()).map(|()| record)
    }

    fn __repr__(&self) -> String {
        let PredictionRecord { t_s, leading, .. } = &self.record;
        format!(
            "<Prediction at {t_s:.2} s: {leading} ({:.0}%), {}>",
            100.0 * leading.p,
            self.state()
        )
    }
}

#[pymethods]
impl Action {
    fn __str__(&self) -> String {
        format!("{} {}", self.verb, self.noun).trim_end().to_owned()
    }

    fn __format__<'py>(&self, py: Python<'py>, spec: &str) -> PyResult<Bound<'py, PyAny>> {
        PyString::new(py, &self.__str__()).call_method1("__format__", (spec,))
    }

    fn __repr__(&self) -> String {
        format!("Action(verb={:?}, noun={:?}, p={})", self.verb, self.noun, self.p)
    }
}

#[pymethods]
impl Wait {
    fn __repr__(&self) -> String {
        format!("Wait(p10={}, p50={}, p90={})", self.p10, self.p50, self.p90)
    }
}
