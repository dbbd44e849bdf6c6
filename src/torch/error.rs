//! `TorchError` is the error of code that calls `tch`. Forelook's own error belongs to the core,
//! which knows nothing of libtorch, so this wraps it and lets `?` convert in both directions.

use crate::Error;

pub type Result<T, E = TorchError> = std::result::Result<T, E>;

#[derive(Debug)]
pub struct TorchError(Error);

impl From<Error> for TorchError {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

#[doc(hidden)]
impl From<TorchError> for Error {
    fn from(TorchError(error): TorchError) -> Self {
        error
    }
}

#[cfg(feature = "torch")]
impl From<tch::TchError> for TorchError {
    fn from(error: tch::TchError) -> Self {
        // The lines after the first are a C++ stack trace.
        let message = error.to_string();
        let cause = format!("libtorch failed: {}", message.lines().next().unwrap_or_default());
        let remedy =
            "If memory ran out, use a smaller `batch_size` or model, or choose another device";
        Self(Error::new(cause, remedy).mended_by(forelook_core::error::Setting::Device))
    }
}
