//! Some files state the version of their format. This reads their JSON, and refuses a version that
//! is newer than this release knows.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::{Error, ErrorKind, Result};

/// The version is read first, since a newer file may differ in any other way.
pub fn parse<T: DeserializeOwned>(
    json: &str,
    newest: u64,
    invalid: impl Fn(serde_json::Error) -> Error,
) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u64,
    }
    let Versioned { format } = serde_json::from_str(json).map_err(&invalid)?;
    require_known(format, newest)?;
    serde_json::from_str(json).map_err(invalid)
}

pub fn require_known(format: u64, newest: u64) -> Result<()> {
    if format > newest {
        let cause = format!("it has format {format}, and this release reads up to {newest}");
        return Err(Error::new(cause, "Upgrade Forelook").of_kind(ErrorKind::NewerFormat));
    }
    Ok(())
}
