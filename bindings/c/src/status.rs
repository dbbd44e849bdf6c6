//! Every call that can fail gives a status, and keeps a message for its thread. A panic becomes one too.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use forelook_core::{Error, ErrorKind, Result};

/// How a call ended. Later releases may add failures, so treat any status but OK as one.
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ForelookStatus {
    /// The call worked.
    Ok = 0,
    /// A failure that has no status of its own.
    Other = 1,
    /// A pointer is null, a struct's size is not set, or an option is unknown.
    InvalidArgument = 2,
    /// The system refused something, such as reading a file.
    Io = 3,
    /// A model or a backbone's file is damaged, or is another kind of file.
    InvalidFile = 4,
    /// A file was written by a later release.
    NewerFormat = 5,
    /// The features are not as many as the model takes.
    FeatureWidth = 6,
    /// The time is not a number, or is too large to be in seconds.
    InvalidTime = 7,
    /// A picture is empty or too large, or a stride is shorter than its row.
    InvalidPicture = 8,
    /// The model was trained on features from elsewhere, and takes no pictures.
    NoBackbone = 9,
    /// The weights of the model's backbone were not found.
    BackboneMissing = 10,
    /// The backbone is not the one that the model was trained with.
    WrongExtractor = 11,
    /// The model cannot announce at the precision that was asked for.
    CannotAnnounce = 12,
    /// A fault in Forelook. The engine can only be freed.
    Bug = 13,
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Gives the cause and the remedy of this thread's last failure, in UTF-8. It is never null, and is
/// valid until this thread's next failure.
#[unsafe(no_mangle)]
pub extern "C" fn forelook_last_error() -> *const c_char {
    LAST_ERROR.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

pub fn guarded(work: impl FnOnce() -> Result<()>) -> ForelookStatus {
    let outcome = catch_unwind(AssertUnwindSafe(work));
    let Err(error) = outcome.unwrap_or_else(|_| Err(Error::bug("a call panicked"))) else {
        return ForelookStatus::Ok;
    };
    let _ = LAST_ERROR.try_with(|message| message.replace(c_text(&error.to_string())));
    match error.kind() {
        ErrorKind::InvalidOption => ForelookStatus::InvalidArgument,
        ErrorKind::Io(_) => ForelookStatus::Io,
        ErrorKind::InvalidFile => ForelookStatus::InvalidFile,
        ErrorKind::NewerFormat => ForelookStatus::NewerFormat,
        ErrorKind::FeatureWidth { .. } => ForelookStatus::FeatureWidth,
        ErrorKind::InvalidTime => ForelookStatus::InvalidTime,
        ErrorKind::InvalidPicture => ForelookStatus::InvalidPicture,
        ErrorKind::NoBackbone => ForelookStatus::NoBackbone,
        ErrorKind::BackboneMissing => ForelookStatus::BackboneMissing,
        ErrorKind::WrongExtractor => ForelookStatus::WrongExtractor,
        ErrorKind::CannotAnnounce => ForelookStatus::CannotAnnounce,
        ErrorKind::Bug => ForelookStatus::Bug,
        _ => ForelookStatus::Other,
    }
}

pub fn invalid(cause: impl std::fmt::Display) -> Error {
    Error::new(cause, "See forelook.h").into_usage()
}

/// C's text cannot hold a zero byte, so any are left out.
pub fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', "")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_with_a_message() {
        assert_eq!(guarded(|| panic!("on purpose")), ForelookStatus::Bug);
        assert!(LAST_ERROR.with_borrow(|it| it.to_str().unwrap().contains("panicked")));
    }
}
