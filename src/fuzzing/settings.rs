//! What people type: flags, addresses, recipes, pipeline files and requests.

use std::path::Path;
use std::time::Duration;

use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, Uri};
use clap::Parser;

use super::scratch::Scratch;
use crate::cli::Cli;
use crate::dashboard::Address;
use crate::dashboard::access::{Access, Verdict};
use crate::encoder::Compute;
use crate::offline::Recipe;
use crate::pipeline::source::Settings;
use crate::run::{Outputs, Plan, plan_file};
use crate::secrets::redact;
use crate::video::Location;
use crate::{Error, Result};

/// An argument a line. Each is also read as a source, which is not opened.
pub fn arguments(bytes: &[u8]) -> Result<()> {
    let text = String::from_utf8_lossy(bytes);
    for argument in text.lines() {
        drop((Location::parse(Path::new(argument)), redact(argument)));
    }
    Cli::try_parse_from(["forelook"].into_iter().chain(text.lines())).map(drop).map_err(refused)
}

/// A recipe file, and after it a `--set` a line.
pub fn recipe(bundle: &[u8]) -> Result<()> {
    let scratch = Scratch::unpack(bundle)?;
    let changes = String::from_utf8_lossy(&scratch.read_or_empty("set")).into_owned();
    let changes = Vec::from_iter(changes.lines().map(str::to_owned));
    let recipe = Recipe::load(&scratch.folder().join("recipe.toml").to_string_lossy(), &changes)?;
    let Recipe { step_s, horizon_s, .. } = recipe;
    assert!(step_s > 0.0 && (step_s + horizon_s).is_finite(), "{step_s} {horizon_s}");
    Ok(())
}

pub fn pipeline(bytes: &[u8]) -> Result<()> {
    let scratch = Scratch::new()?;
    let plan = Plan {
        sources: vec![(scratch.write("pipeline.toml", bytes)?, Settings::default())],
        model: "model".into(),
        backbone: None,
        compute: Compute::default(),
        batch_wait: Duration::ZERO,
        outputs: Outputs::default(),
    };
    plan_file::expand(plan).map(drop)
}

/// A method, a route and then headers, a line each. None may get in without the token.
pub fn request(bytes: &[u8]) -> Result<()> {
    const TOKEN: &str = "correct-horse-battery";
    let text = String::from_utf8_lossy(bytes);
    let mut lines = text.lines();
    let method: Method = lines.next().unwrap_or_default().parse().map_err(refused)?;
    let uri: Uri = lines.next().unwrap_or_default().parse().map_err(refused)?;
    let mut headers = HeaderMap::new();
    for (name, value) in lines.filter_map(|line| line.split_once(": ")).take(100) {
        let name: HeaderName = name.parse().map_err(refused)?;
        headers.append(name, HeaderValue::from_bytes(value.as_bytes()).map_err(refused)?);
    }
    for token in [None, Some(TOKEN)] {
        let access = Access::new(Address::USUAL.0, token.map(str::to_owned))?;
        let is_refused = matches!(access.judge(&method, &uri, &headers), Verdict::Refuse(..));
        assert!(is_refused || token.is_none_or(|token| text.contains(token)));
    }
    Ok(())
}

fn refused(error: impl std::fmt::Display) -> Error {
    Error::new(error, "Correct it")
}
