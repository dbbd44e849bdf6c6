//! This reads a whole file into memory. Each read has a limit, so that a wrong file or an endless
//! pipe cannot use up the memory.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::{Error, Result};

pub fn read(path: &Path, max_bytes: u64) -> Result<Vec<u8>> {
    read_rest(File::open(path).map_err(Error::unreadable)?, Vec::new(), max_bytes)
}

/// `bytes` are those of `file` that were read already.
pub fn read_rest(file: File, mut bytes: Vec<u8>, max_bytes: u64) -> Result<Vec<u8>> {
    let stated_bytes = file.metadata().map_err(Error::unreadable)?.len();
    if stated_bytes <= max_bytes {
        // A pipe or a device states no length.
        file.take(max_bytes + 1).read_to_end(&mut bytes).map_err(Error::unreadable)?;
    }
    if stated_bytes.max(bytes.len() as u64) > max_bytes {
        let cause = format!("it is over the limit of {} MB for such a file", max_bytes >> 20);
        return Err(Error::new(cause, "Check that it is the right file"));
    }
    Ok(bytes)
}
