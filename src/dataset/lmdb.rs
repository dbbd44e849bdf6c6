//! Reads RULSTM's LMDB feature stores where they lie. A store has one key for each frame, whose
//! value is raw float32. A sparse store holds only the frames just before each action.

use std::path::{Path, PathBuf};

use forelook_core::file::decode_little_endian;
use heed::types::Bytes;
use heed::{CommitOrAbort, Database, Env, EnvFlags, EnvOpenOptions, WithoutTls};

use crate::files::has_extension;
use crate::{Error, Result};

const DATA_FILE: &str = "data.mdb";
/// This is a multiple of every system's page size.
const MAP_UNIT_BYTES: usize = 1 << 16;
/// A store that lacks any of this many frames in a row is sparse.
const PROBED_FRAMES: usize = 30;
const FETCH_AGAIN: &str = "Download or copy it again";

pub struct Lmdb {
    path: PathBuf,
    env: Env<WithoutTls>,
    database: Database<'static, Bytes, Bytes>,
    pub dim: usize,
    pub is_sparse: bool,
}

impl Lmdb {
    /// Finds the data file, if `path` is one or its folder.
    pub fn file_at(path: &Path) -> Option<PathBuf> {
        let is_data = has_extension(path, &["mdb", "lmdb"]) && path.is_file();
        let beside_lock = path.ends_with("lock.mdb").then(|| path.with_file_name(DATA_FILE));
        let file = if is_data { path.to_owned() } else { path.join(DATA_FILE) };
        Some(beside_lock.unwrap_or(file)).filter(|file| file.is_file())
    }

    /// Opens a store, and gives the number of the last frame of each of `videos`.
    pub fn open(path: &Path, videos: &[String]) -> Result<(Self, Vec<usize>)> {
        let env = open_whole(path)?;
        let opened = env.open_databases_and_commit(
            env.read_txn().map_err(lmdb_error)?,
            |opener, transaction| {
                opener.open_database(transaction, None).map(CommitOrAbort::<_, ()>::Commit)
            },
        );
        let database = opened.map_err(lmdb_error)?.commit().flatten();
        let database = database.ok_or_else(|| Error::new("it holds no database", FETCH_AGAIN))?;

        let mut store = Self { path: path.to_owned(), env, database, dim: 0, is_sparse: false };
        let ends = videos.iter().map(|video| store.last_of(video)).collect::<Result<Vec<_>>>()?;
        if let Some((video, &(frames, value_bytes))) =
            videos.iter().zip(&ends).max_by_key(|(_, end)| **end)
        {
            store.dim = (value_bytes / size_of::<f32>()).max(1);
            store.is_sparse = store.lacks_any(video, (frames / 2..frames).take(PROBED_FRAMES))?;
        }
        Ok((store, ends.into_iter().map(|(frames, _)| frames).collect()))
    }

    /// Makes a name from the first frame's bytes, which tells two stores apart wherever they lie.
    pub fn name_of(path: &Path) -> Result<String> {
        let read = || {
            let (store, _) = Self::open(path, &[])?;
            let transaction = store.env.read_txn().map_err(lmdb_error)?;
            let (key, value) =
                store.database.first(&transaction).map_err(lmdb_error)?.unwrap_or_default();
            Ok(format!("store-{:08x}", crc32fast::hash(&[key, value].concat())))
        };
        read().map_err(|error: Error| error.in_file(path))
    }

    /// Frames count from 0, and keys from 1.
    pub fn frame(&self, video: &str, frame: usize) -> Result<Vec<f32>> {
        let read = || {
            let (transaction, key) = (self.env.read_txn().map_err(lmdb_error)?, key(video, frame));
            let value = self.database.get(&transaction, key.as_bytes()).map_err(lmdb_error)?;
            let value = value.ok_or_else(|| self.missing(&key))?;
            if value.len() != self.dim * size_of::<f32>() {
                let (bytes, dim) = (value.len(), self.dim);
                let cause = format!("key `{key}` holds {bytes} bytes, not {dim} float32 values");
                return Err(Error::new(
                    cause,
                    "Store each frame as array.astype('float32').tobytes()",
                ));
            }
            Ok(decode_little_endian(value, size_of::<f32>()))
        };
        read().map_err(|error| error.in_file(&self.path))
    }

    /// Gives the number of a video's last frame, and the bytes in that frame's value.
    fn last_of(&self, video: &str) -> Result<(usize, usize)> {
        let (transaction, prefix) =
            (self.env.read_txn().map_err(lmdb_error)?, format!("{video}_frame_"));
        // A colon sorts just after the digits.
        let last = self
            .database
            .get_lower_than(&transaction, format!("{prefix}:").as_bytes())
            .map_err(lmdb_error)?;
        let parsed = last.and_then(|(key, value)| {
            let number = str::from_utf8(key).ok()?.strip_prefix(&prefix)?.strip_suffix(".jpg")?;
            Some((number.parse::<u32>().ok()? as usize, value.len()))
        });
        if let Some(parsed) = parsed {
            return Ok(parsed);
        }
        let first = self
            .database
            .first(&transaction)
            .map_err(lmdb_error)?
            .map_or("it is empty".to_owned(), |(key, _)| {
                format!("its first is `{:.80}`", String::from_utf8_lossy(key))
            });
        let cause = format!("it has no key like `{}`, and {first}", key(video, 0));
        Err(Error::new(cause, "Give the store of the dataset that these labels are of"))
    }

    fn lacks_any(&self, video: &str, frames: impl Iterator<Item = usize>) -> Result<bool> {
        let transaction = self.env.read_txn().map_err(lmdb_error)?;
        for frame in frames {
            let key = key(video, frame);
            if self.database.get(&transaction, key.as_bytes()).map_err(lmdb_error)?.is_none() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn missing(&self, key: &str) -> Error {
        if !self.is_sparse {
            let cause = format!("it has no key `{key}`, though it seems to hold every frame");
            return Error::new(cause, "Extract that video again");
        }
        Error::new(
            format!(
                "it has no key `{key}`: it is sparse, and holds only the frames just before each action"
            ),
            "Use the labels and `fps` that it was made for, with `step_s` 0.25 and `horizon_s` 0.25, 0.5, \
             0.75, 1 or 1.25, or use a store of every frame",
        )
    }
}

fn key(video: &str, frame: usize) -> String {
    format!("{video}_frame_{:010}.jpg", frame + 1)
}

/// A download that was cut short is refused here, since reading past its end would kill the process.
#[allow(unsafe_code)]
fn open_whole(path: &Path) -> Result<Env<WithoutTls>> {
    let file_bytes = path.metadata().map_err(Error::unreadable)?.len() as usize;
    if file_bytes == 0 {
        return Err(Error::new("it is empty", FETCH_AGAIN));
    }
    let mut options = EnvOpenOptions::new().read_txn_without_tls();
    // Writers often ask for a terabyte, which a limit on address space would refuse.
    options.map_size(file_bytes.next_multiple_of(MAP_UNIT_BYTES));
    let flags =
        EnvFlags::READ_ONLY | EnvFlags::NO_LOCK | EnvFlags::NO_SUB_DIR | EnvFlags::NO_READ_AHEAD;
    // SAFETY: nothing is written. Without a lock file, which a read-only folder could not hold, no
    // other process may write meanwhile, and the manual asks that of a dataset in use.
    let env = unsafe { options.flags(flags).open(path) }.map_err(lmdb_error)?;
    let page_bytes = env.unnamed_database_stat().page_size as usize;
    let needed_bytes = env.info().last_page_number.saturating_add(1).saturating_mul(page_bytes);
    if file_bytes < needed_bytes {
        let cause = format!("it is cut short: it has {file_bytes} of its {needed_bytes} bytes");
        return Err(Error::new(cause, FETCH_AGAIN));
    }
    Ok(env)
}

fn lmdb_error(error: heed::Error) -> Error {
    match error {
        heed::Error::Io(error) => Error::unreadable(error),
        other => Error::new(format!("it is no sound LMDB: {other}"), FETCH_AGAIN),
    }
}

/// Adds `entries` to the LMDB in `folder`, which is made if need be.
#[cfg(test)]
#[allow(unsafe_code)]
pub fn write_for_tests(folder: &Path, entries: impl IntoIterator<Item = (String, Vec<f32>)>) {
    std::fs::create_dir_all(folder).unwrap();
    // SAFETY: the folder is a test's own, and nothing else has it open.
    let env = unsafe { EnvOpenOptions::new().map_size(1 << 26).open(folder) }.unwrap();
    let written =
        env.create_databases_and_commit(env.write_txn().unwrap(), |creator, transaction| {
            let database = creator.create_database::<heed::types::Str, Bytes>(transaction, None)?;
            for (key, values) in entries {
                database.put(transaction, &key, bytemuck::cast_slice(&values))?;
            }
            heed::Result::Ok(CommitOrAbort::<(), ()>::Commit(()))
        });
    written.unwrap();
}
