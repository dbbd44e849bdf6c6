//! A precision is a number format that the user can choose. Lower ones trade a little accuracy for
//! speed and memory.

use std::fmt;
use std::str::FromStr;

use forelook_kernels::WeightFormat;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// How weights are held and multiplied. Parses from `f32`, `f16` or `int8`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Precision {
    /// Weights stay as they were trained.
    #[default]
    F32,
    /// Weights take half the space, and results are almost the same.
    F16,
    /// This is about twice as fast on a CPU, and results differ slightly.
    Int8,
}

#[doc(hidden)]
impl Precision {
    pub const ALL: [Self; 3] = [Self::F32, Self::F16, Self::Int8];

    pub fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::F16 => "f16",
            Self::Int8 => "int8",
        }
    }
}

#[doc(hidden)]
impl From<Precision> for WeightFormat {
    fn from(precision: Precision) -> Self {
        match precision {
            Precision::F32 => Self::F32,
            Precision::F16 => Self::F16,
            Precision::Int8 => Self::Int8,
        }
    }
}

impl FromStr for Precision {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|precision| precision.name() == name);
        found.ok_or_else(|| {
            Error::new(format!("`{name}` is not a precision"), "Use f32, f16 or int8").into_usage()
        })
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
