//! Each kind of Forelook's errors is raised as its own class of `forelook.errors`.

use std::io;

use forelook::{Error, ErrorKind};
use pyo3::prelude::*;

pub fn raised(error: Error) -> PyErr {
    let name = match error.kind() {
        ErrorKind::Io(io::ErrorKind::NotFound) => "FileMissingError",
        ErrorKind::Io(_) | ErrorKind::ClosedPipe => "FileError",
        ErrorKind::InvalidFile => "InvalidFileError",
        ErrorKind::NewerFormat => "NewerFormatError",
        ErrorKind::FeatureWidth { .. } => "FeatureWidthError",
        ErrorKind::InvalidTime => "InvalidTimeError",
        ErrorKind::InvalidPicture => "InvalidFrameError",
        ErrorKind::InvalidOption | ErrorKind::DeviceUnavailable => "InvalidOptionError",
        ErrorKind::NoBackbone => "NoBackboneError",
        ErrorKind::BackboneMissing => "BackboneMissingError",
        ErrorKind::WrongExtractor => "WrongExtractorError",
        ErrorKind::CannotAnnounce => "CannotAnnounceError",
        _ => "Error",
    };
    of_class(name, error.to_string())
}

pub fn invalid_option(message: String) -> PyErr {
    of_class("InvalidOptionError", message)
}

fn of_class(name: &str, message: String) -> PyErr {
    Python::attach(|py| {
        let made = py.import("forelook.errors").and_then(|it| it.getattr(name)?.call1((message,)));
        made.map_or_else(|failure| failure, PyErr::from_value)
    })
}
