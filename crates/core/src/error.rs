//! This is Forelook's one error type. An error has a kind for programs to match, and a cause and a
//! remedy for people to read. It gains its file and line on the way up, and passwords are taken out
//! as it is built.

use std::fmt::Display;
use std::io;
use std::path::Path;

use crate::secrets::redact;

/// A message may quote a cell or a line, which can be of any length.
const MAX_PART_BYTES: usize = 1000;

/// The result of anything in Forelook that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, worded for the person who must fix it: the file, the cause and the remedy.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{cause}. {remedy}.")]
pub struct Error {
    cause: String,
    remedy: String,
    kind: ErrorKind,
    setting: Option<Setting>,
}

/// What went wrong, for a program to match.
///
/// Later releases may add kinds, and may give one of them to a failure that is `Other` today.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The system refused something, such as reading a file or starting a thread.
    Io(io::ErrorKind),
    /// A model or a backbone's file is damaged, or is another kind of file.
    InvalidFile,
    /// A file was written by a later release than this one.
    NewerFormat,
    /// A frame's features are not as many as the model takes.
    FeatureWidth {
        /// The model's [`feature_dim`](crate::Model::feature_dim).
        expected: usize,
        /// The number that was given.
        found: usize,
    },
    /// A frame's time is not a number, or is too large to be in seconds.
    InvalidTime,
    /// A picture is empty or too large, or its bytes do not fit its size and stride.
    InvalidPicture,
    /// An option is unknown, or cannot go with another.
    InvalidOption,
    /// The GPU that was asked for is absent, or this build cannot use it.
    DeviceUnavailable,
    /// Pictures cannot be taken: the model names no backbone, or the engine was built without it.
    NoBackbone,
    /// The weights of the model's backbone are not on this machine, and could not be fetched.
    BackboneMissing,
    /// The backbone or the features are not those that the model was trained on.
    WrongExtractor,
    /// Announcements were asked for, and the model has no follower or cannot reach their precision.
    CannotAnnounce,
    /// Whoever read the output has closed it, as `head` does.
    ClosedPipe,
    /// A stop was asked for, and the work stopped between two of its steps.
    Interrupted,
    /// A fault in Forelook, which no input should lead to.
    Bug,
    /// Any other failure. The message says what it is.
    Other,
}

/// The choice that an error's remedy asks the user to change.
///
/// Such a remedy is worded so that a front end can add "with" and its own name for the setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    Device,
    Encoder,
    Precision,
    Backbone,
    FrameSize,
}

impl Error {
    /// What went wrong, for a program to match. The message's words may change in any release.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

#[doc(hidden)]
impl Error {
    pub fn new(cause: impl Display, remedy: impl Display) -> Self {
        // A library's own message may quote a URL in full.
        let cause = abridged(redact(cause.to_string().trim_end().trim_end_matches('.')));
        Self { cause, remedy: abridged(remedy.to_string()), kind: ErrorKind::Other, setting: None }
    }

    /// Reports a broken invariant, which is nothing that the user did.
    pub fn bug(cause: impl Display) -> Self {
        Self {
            kind: ErrorKind::Bug,
            ..Self::new(cause, "This is a bug in Forelook: please report it")
        }
    }

    /// `action` completes "cannot ...", as in "read it".
    pub fn io(action: &str, error: &io::Error) -> Self {
        use io::ErrorKind::*;
        let remedy = match error.kind() {
            NotFound | NotADirectory | AlreadyExists => "Check the path",
            IsADirectory => "Give a file, not a folder",
            PermissionDenied | ReadOnlyFilesystem => "Check its permissions, or use another path",
            StorageFull | QuotaExceeded | FileTooLarge => "Free some space, or use another disk",
            _ => "Check that the disk or device works, and that the system has memory to spare",
        };
        let kind = if error.kind() == BrokenPipe {
            ErrorKind::ClosedPipe
        } else {
            ErrorKind::Io(error.kind())
        };
        Self { kind, ..Self::new(format!("cannot {action}: {error}"), remedy) }
    }

    pub fn unreadable(error: io::Error) -> Self {
        Self::io("read it", &error)
    }

    /// Names where the cause lies. The outermost place is added last and shown first.
    pub fn at(self, place: impl Display) -> Self {
        Self { cause: format!("{}: {}", redact(&place.to_string()), self.cause), ..self }
    }

    pub fn in_file(self, path: &Path) -> Self {
        self.at(path.display())
    }

    /// Lines count from 1. What stands on no line of a file has 0.
    pub fn on_line(self, line: u64) -> Self {
        if line == 0 { self } else { self.at(format_args!("line {line}")) }
    }

    pub fn of_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    /// Gives `kind` to an error that has no closer one yet.
    pub fn or_kind(self, kind: ErrorKind) -> Self {
        if self.kind == ErrorKind::Other { self.of_kind(kind) } else { self }
    }

    pub fn mended_by(self, setting: Setting) -> Self {
        Self { setting: Some(setting), ..self }
    }

    pub fn with_remedy(self, remedy: impl Display) -> Self {
        Self { remedy: abridged(remedy.to_string()), setting: None, ..self }
    }

    /// Marks a mistake in what the user asked for, which a command reports with exit status 2.
    pub fn into_usage(self) -> Self {
        self.of_kind(ErrorKind::InvalidOption)
    }

    pub fn into_interruption(self) -> Self {
        self.of_kind(ErrorKind::Interrupted)
    }

    pub fn cause(&self) -> &str {
        &self.cause
    }

    pub fn remedy(&self) -> &str {
        &self.remedy
    }

    pub fn setting(&self) -> Option<Setting> {
        self.setting
    }
}

#[doc(hidden)]
impl From<forelook_kernels::Error> for Error {
    fn from(error: forelook_kernels::Error) -> Self {
        match error {
            forelook_kernels::Error::Allocation(error) => {
                Self::io("allocate the model's weights", &error)
            }
            forelook_kernels::Error::Thread(error) => Self::io("start a thread", &error),
        }
    }
}

/// Refuses the `value` of the setting `key` unless it is `valid`. `rule` completes "Give a value ...".
pub fn require(valid: bool, key: &str, value: impl Display, rule: &str) -> Result<()> {
    if valid {
        return Ok(());
    }
    Err(Error::new(format!("`{key}` cannot be {value}"), format!("Give a value {rule}")))
}

/// Keeps both ends, since a message often says what is wrong after its quotation.
fn abridged(text: String) -> String {
    if text.len() <= MAX_PART_BYTES {
        return text;
    }
    let head = text.floor_char_boundary(MAX_PART_BYTES / 2);
    let tail = text.ceil_char_boundary(text.len() - MAX_PART_BYTES / 2);
    format!("{} … {}", &text[..head], &text[tail..])
}
