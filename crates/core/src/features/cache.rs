//! This lists the pretrained backbones that can be asked for by name, and finds their weights on
//! this machine. The core only looks for them: downloading is left to the caller.

use std::path::PathBuf;
use std::{env, fs};

use crate::{Error, ErrorKind, Result, file};

pub const WEIGHTS_FILE: &str = "model.safetensors";

/// Each backbone has a short name and a repository.
const KNOWN: [(&str, &str); 4] = [
    ("mobilenetv4-conv-small", "timm/mobilenetv4_conv_small.e2400_r224_in1k"),
    ("resnet18", "timm/resnet18.a1_in1k"),
    ("resnet50", "timm/resnet50.a1_in1k"),
    ("dinov2-small", "facebook/dinov2-small"),
];

pub fn repository(choice: &str) -> Option<&'static str> {
    KNOWN
        .iter()
        .find(|(name, repository)| [*name, *repository].contains(&choice))
        .map(|(_, repository)| *repository)
}

pub fn names() -> String {
    KNOWN.map(|(name, _)| name).join(", ")
}

/// The names of the backbones that need no download.
pub fn downloaded() -> Vec<&'static str> {
    KNOWN
        .iter()
        .filter(|(_, repository)| cached(repository).is_some())
        .map(|(name, _)| *name)
        .collect()
}

/// A [`Fetch`](super::Fetch) for callers that cannot download.
pub fn never_fetch(repository: &str) -> Result<PathBuf> {
    let cause = format!("the weights of the backbone {repository} are not on this machine");
    let remedy =
        format!("Download its {WEIGHTS_FILE} from the Hugging Face hub, and give that file's path");
    Err(Error::new(cause, remedy).of_kind(ErrorKind::BackboneMissing))
}

pub fn cached(repository: &str) -> Option<PathBuf> {
    [download_path(repository).ok(), in_pythons_cache(repository)]
        .into_iter()
        .flatten()
        .find(|path| path.is_file())
}

/// Where Forelook keeps its own download of a repository's weights.
pub fn download_path(repository: &str) -> Result<PathBuf> {
    Ok(file::cache_folder()?.join("backbones").join(repository).join(WEIGHTS_FILE))
}

/// Where `timm` and `transformers` keep their downloads.
fn in_pythons_cache(repository: &str) -> Option<PathBuf> {
    let named = |key| env::var_os(key).map(PathBuf::from);
    let home = named("HF_HOME").or_else(|| Some(file::user_cache().ok()?.join("huggingface")));
    let cache = named("HF_HUB_CACHE").or_else(|| Some(home?.join("hub")))?;
    let folder = cache.join(format!("models--{}", repository.replace('/', "--")));
    let commit = fs::read_to_string(folder.join("refs/main")).ok()?;
    Some(folder.join("snapshots").join(commit.trim()).join(WEIGHTS_FILE))
}
