//! Pretrained weights by name, from a cache or the Hugging Face hub.

use std::path::PathBuf;
use std::{env, fs};

use super::WEIGHTS_FILE;
use super::download::download;
use crate::Result;
use crate::files::{atomic, folder};

/// A short name, and its repository.
const KNOWN: [(&str, &str); 3] = [
    ("resnet18", "timm/resnet18.a1_in1k"),
    ("resnet50", "timm/resnet50.a1_in1k"),
    ("dinov2-small", "facebook/dinov2-small"),
];
const HUB: &str = "https://huggingface.co";

pub fn repository(choice: &str) -> Option<&'static str> {
    KNOWN.iter().find(|(name, repository)| [*name, *repository].contains(&choice)).map(|it| it.1)
}

pub fn names() -> String {
    KNOWN.map(|(name, _)| name).join(", ")
}

/// The names of those that need no download.
pub fn downloaded() -> Vec<&'static str> {
    KNOWN.iter().filter(|(_, repository)| cached(repository).is_some()).map(|it| it.0).collect()
}

pub fn fetch(repository: &str) -> Result<PathBuf> {
    if let Some(path) = cached(repository) {
        return Ok(path);
    }
    let path = own_place(repository)?;
    atomic::check_writable(&path, [])?;
    let hub = env::var("HF_ENDPOINT").unwrap_or(HUB.to_owned());
    let url = format!("{}/{repository}/resolve/main/{WEIGHTS_FILE}", hub.trim_end_matches('/'));
    tracing::info!("Downloading {repository} to {}", path.display());
    atomic::write(&path, &download(&url)?).map(|()| path)
}

fn cached(repository: &str) -> Option<PathBuf> {
    [own_place(repository).ok(), in_pythons_cache(repository)]
        .into_iter()
        .flatten()
        .find(|path| path.is_file())
}

fn own_place(repository: &str) -> Result<PathBuf> {
    Ok(folder::user_cache()?.join("forelook/backbones").join(repository).join(WEIGHTS_FILE))
}

/// Where `timm` and `transformers` keep their downloads.
fn in_pythons_cache(repository: &str) -> Option<PathBuf> {
    let named = |key| env::var_os(key).map(PathBuf::from);
    let home = named("HF_HOME").or_else(|| Some(folder::user_cache().ok()?.join("huggingface")));
    let cache = named("HF_HUB_CACHE").or_else(|| Some(home?.join("hub")))?;
    let folder = cache.join(format!("models--{}", repository.replace('/', "--")));
    let commit = fs::read_to_string(folder.join("refs/main")).ok()?;
    Some(folder.join("snapshots").join(commit.trim()).join(WEIGHTS_FILE))
}
