//! A frame is read where it lies if it is a plain array of bytes or of float32. Anything else goes
//! through `forelook._arrays`, which makes it one or says what is wrong with it.

use numpy::{PyReadonlyArray1, PyReadonlyArray3, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::errors::invalid_option;

pub enum Frame<'py> {
    Features(PyReadonlyArray1<'py, f32>),
    Picture { array: PyReadonlyArray3<'py, u8>, is_bgr: bool },
}

pub fn is_bgr(color: &str) -> PyResult<bool> {
    match color {
        "rgb" | "bgr" => Ok(color == "bgr"),
        _ => Err(invalid_option(format!("`color` cannot be {color:?}. Give \"rgb\" or \"bgr\"."))),
    }
}

impl<'py> Frame<'py> {
    pub fn of(frame: &Bound<'py, PyAny>, is_bgr: bool) -> PyResult<Self> {
        if let Some(plain) = Self::if_plain(frame, is_bgr) {
            return Ok(plain);
        }
        let made = frame.py().import("forelook._arrays")?.call_method1("plain_frame", (frame,))?;
        let (array, is_swapped): (Bound<PyAny>, bool) = made.extract()?;
        match Self::if_plain(&array, is_bgr != is_swapped) {
            Some(plain) => Ok(plain),
            None => Ok(Self::Features(array.extract()?)),
        }
    }

    fn if_plain(frame: &Bound<'py, PyAny>, is_bgr: bool) -> Option<Self> {
        if let Ok(array) = frame.extract::<PyReadonlyArray1<f32>>() {
            return array.as_slice().is_ok().then_some(Self::Features(array));
        }
        let array = frame.extract::<PyReadonlyArray3<u8>>().ok()?;
        (array.is_c_contiguous() && array.shape()[2] == 3)
            .then_some(Self::Picture { array, is_bgr })
    }
}

/// Gives the width and the height. One too large to count is refused with any other that is too large.
pub fn size(picture: &PyReadonlyArray3<u8>) -> [u32; 2] {
    [1, 0].map(|axis| u32::try_from(picture.shape()[axis]).unwrap_or(u32::MAX))
}
