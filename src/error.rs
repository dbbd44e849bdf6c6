//! The crate's one error type.

use std::fmt::Display;
use std::io;
use std::path::Path;

use crate::secrets::redact;

/// A message may quote a cell or a line, which can be of any length.
const MAX_PART_BYTES: usize = 1000;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, worded for the person who must fix it: the file, the cause and the remedy.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{cause}. {remedy}.")]
pub struct Error {
    cause: String,
    remedy: String,
    kind: Kind,
}

/// What an error means for the exit status.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Failure,
    Usage,
    /// No input should lead to one.
    Bug,
    /// Whoever read our output has seen enough, as with `| head`.
    ClosedPipe,
    /// The user asked for a stop, and the work stopped between two of its steps.
    Interrupted,
}

impl Error {
    pub(crate) fn new(cause: impl Display, remedy: impl Display) -> Self {
        // A library's own message may quote a URL in full.
        let cause = redact(cause.to_string().trim_end().trim_end_matches('.'));
        Self { cause: abridged(cause), remedy: abridged(remedy.to_string()), kind: Kind::Failure }
    }

    /// A broken invariant: nothing that the user did.
    pub(crate) fn bug(cause: impl Display) -> Self {
        Self { kind: Kind::Bug, ..Self::new(cause, "This is a bug in Forelook: please report it") }
    }

    /// `action` completes "cannot ...", as in "read it".
    pub(crate) fn io(action: &str, error: &io::Error) -> Self {
        use io::ErrorKind::*;
        let remedy = match error.kind() {
            NotFound | NotADirectory | AlreadyExists => "Check the path",
            IsADirectory => "Give a file, not a folder",
            PermissionDenied | ReadOnlyFilesystem => "Check its permissions, or use another path",
            StorageFull | QuotaExceeded | FileTooLarge => "Free some space, or use another disk",
            _ => "Mend that and try again",
        };
        let kind = if error.kind() == BrokenPipe { Kind::ClosedPipe } else { Kind::Failure };
        Self { kind, ..Self::new(format!("cannot {action}: {error}"), remedy) }
    }

    pub(crate) fn unreadable(error: io::Error) -> Self {
        Self::io("read it", &error)
    }

    /// Names where the cause lies. The outermost place is added last and shown first.
    pub(crate) fn at(self, place: impl Display) -> Self {
        Self { cause: format!("{}: {}", redact(&place.to_string()), self.cause), ..self }
    }

    pub(crate) fn in_file(self, path: &Path) -> Self {
        self.at(path.display())
    }

    /// Lines count from 1. What stands on no line of a file has 0.
    pub(crate) fn on_line(self, line: u64) -> Self {
        if line == 0 { self } else { self.at(format_args!("line {line}")) }
    }

    pub(crate) fn into_usage(self) -> Self {
        Self { kind: Kind::Usage, ..self }
    }

    pub(crate) fn into_interruption(self) -> Self {
        Self { kind: Kind::Interrupted, ..self }
    }

    pub(crate) fn cause(&self) -> &str {
        &self.cause
    }

    pub(crate) fn kind(&self) -> Kind {
        self.kind
    }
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
