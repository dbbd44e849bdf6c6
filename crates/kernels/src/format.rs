//! Packed weights are held in one of three number formats. Inputs and results are f32 in all of
//! them.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WeightFormat {
    F32,
    F16,
    Int8,
}

impl WeightFormat {
    /// The format for the few layers that stay in floats when the rest are in this one.
    pub fn of_floats(self) -> Self {
        if self == Self::Int8 { Self::F16 } else { self }
    }
}
