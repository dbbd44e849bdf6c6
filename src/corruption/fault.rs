//! Names the faults that can be injected, and their severities. It parses them from text such as
//! `blackout:low@5-8`.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use forelook_core::WINDOW;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// These are the suite's corruptions, which act on features.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Corruption {
    Mask,
    Noise,
    Combined,
    Drop,
    Jitter,
    Freeze,
    Blur,
}

/// These are the faults of a camera, which act on pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CameraFault {
    Blackout,
    Overexposure,
    MotionBlur,
    Occlusion,
    Freeze,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Features(Corruption),
    Camera(CameraFault),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Low,
    Medium,
    High,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Fault {
    pub kind: Kind,
    pub severity: Severity,
}

/// Holds a fault, and the stream times at which it applies.
#[derive(Clone, Debug, PartialEq)]
pub struct Scheduled {
    pub fault: Fault,
    pub during_s: Range<f64>,
}

impl Kind {
    pub const ALL: [(&str, Self); 12] = [
        ("blackout", Self::Camera(CameraFault::Blackout)),
        ("overexposure", Self::Camera(CameraFault::Overexposure)),
        ("motion-blur", Self::Camera(CameraFault::MotionBlur)),
        ("occlusion", Self::Camera(CameraFault::Occlusion)),
        ("camera-freeze", Self::Camera(CameraFault::Freeze)),
        ("mask", Self::Features(Corruption::Mask)),
        ("noise", Self::Features(Corruption::Noise)),
        ("combined", Self::Features(Corruption::Combined)),
        ("drop", Self::Features(Corruption::Drop)),
        ("jitter", Self::Features(Corruption::Jitter)),
        ("freeze", Self::Features(Corruption::Freeze)),
        ("blur", Self::Features(Corruption::Blur)),
    ];

    pub fn needs_pixels(self) -> bool {
        matches!(self, Self::Camera(_))
    }
}

impl Corruption {
    pub fn name(self) -> &'static str {
        name_of(Kind::Features(self), &Kind::ALL)
    }
}

impl FromStr for Severity {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        named("severity", text, &Self::ALL)
    }
}

impl Severity {
    const ALL: [(&str, Self); 3] =
        [("low", Self::Low), ("medium", Self::Medium), ("high", Self::High)];

    pub const RISING: [Self; 3] = [Self::Low, Self::Medium, Self::High];

    pub fn name(self) -> &'static str {
        name_of(self, &Self::ALL)
    }

    pub fn pick<T: Copy>(self, low_medium_high: [T; 3]) -> T {
        low_medium_high[self as usize]
    }

    /// Gives how many positions of a window are corrupted.
    pub fn positions(self) -> usize {
        (self.pick([0.2, 0.4, 0.6]) * WINDOW as f64).round() as usize
    }

    pub fn noise_sigma(self) -> f32 {
        self.pick([0.25, 0.5, 1.0])
    }

    pub fn blur_width(self) -> usize {
        self.pick([3, 5, 7])
    }
}

fn named<T: Copy>(what: &str, written: &str, all: &[(&str, T)]) -> Result<T> {
    let plain = written.trim().to_lowercase().replace(['_', ' '], "-");
    all.iter().find(|(name, _)| *name == plain).map(|(_, value)| *value).ok_or_else(|| {
        let names: Vec<_> = all.iter().map(|(name, _)| *name).collect();
        Error::new(format!("`{written}` is no {what}"), format!("Use one of: {}", names.join(", ")))
    })
}

fn name_of<T: PartialEq>(value: T, all: &[(&'static str, T)]) -> &'static str {
    all.iter().find(|(_, known)| *known == value).map_or("", |(name, _)| name)
}

impl FromStr for Fault {
    type Err = Error;

    /// Parses `KIND` or `KIND:SEVERITY`.
    fn from_str(text: &str) -> Result<Self> {
        let (kind, severity) = text.split_once(':').unwrap_or((text, "high"));
        Ok(Self { kind: named("fault", kind, &Kind::ALL)?, severity: severity.parse()? })
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", name_of(self.kind, &Kind::ALL), self.severity.name())
    }
}

impl From<Fault> for String {
    fn from(fault: Fault) -> Self {
        fault.to_string()
    }
}

impl TryFrom<String> for Fault {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl FromStr for Scheduled {
    type Err = Error;

    /// Parses a fault, which may be followed by `@START-END` or `@START-`, in seconds.
    fn from_str(text: &str) -> Result<Self> {
        let Some((fault, span)) = text.split_once('@') else {
            return Ok(Self { fault: text.parse()?, during_s: f64::NEG_INFINITY..f64::INFINITY });
        };
        let parse = || -> Option<Range<f64>> {
            let (start, end) = span.split_once('-')?;
            Some(
                start.parse().ok()?..if end.is_empty() {
                    f64::INFINITY
                } else {
                    end.parse().ok()?
                },
            )
        };
        let during_s = parse().filter(|span| span.start < span.end).ok_or_else(|| {
            Error::new(format!("`{span}` is no span of seconds"), "Write it like blackout@5-8")
        })?;
        Ok(Self { fault: fault.parse()?, during_s })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_read_back_and_mistakes_list_the_choices() {
        for (name, _) in Kind::ALL {
            assert_eq!(name.parse::<Fault>().unwrap().to_string(), format!("{name}:high"));
        }
        let Scheduled { fault, during_s } = "Motion_Blur:low@2.5-4".parse().unwrap();
        assert_eq!((fault.to_string(), during_s), ("motion-blur:low".to_owned(), 2.5..4.0));
        for (text, part) in [
            ("fog", "occlusion"),
            ("mask:9", "medium"),
            ("mask@4-2", "span"),
            ("mask@nan-", "span"),
        ] {
            assert!(text.parse::<Scheduled>().unwrap_err().to_string().contains(part), "{text}");
        }
    }
}
