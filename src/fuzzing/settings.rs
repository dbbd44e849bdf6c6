//! These fuzz targets cover the parsers of what people type. They read flags, addresses, recipes,
//! pipeline files and HTTP requests.

use std::path::Path;
use std::time::Duration;

use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, Uri};
use clap::Parser;
use forelook_core::compute::Compute;
use forelook_core::secrets::redact;

use super::scratch::Scratch;
use crate::cli::Cli;
use crate::pipeline::source::Settings;
use crate::recipe::Recipe;
use crate::run::{Outputs, Plan, plan_file};
use crate::video::Location;
use crate::video::secrets::HiddenWords;
use crate::web::Address;
use crate::web::access::{Access, Verdict};
use crate::{Error, Result};

/// The input has one argument on each line. Each is also parsed as a source, but not opened.
pub fn arguments(bytes: &[u8]) -> Result<()> {
    let text = String::from_utf8_lossy(bytes);
    for argument in text.lines() {
        drop((Location::parse(Path::new(argument)).map(|it| it.to_string()), redact(argument)));
        drop(
            [HiddenWords::of_url, HiddenWords::of_launch]
                .map(|of| of(argument).hide_in(&text[..text.floor_char_boundary(200)])),
        );
    }
    Cli::try_parse_from(["forelook"].into_iter().chain(text.lines())).map(drop).map_err(refused)
}

/// The bundle holds a recipe file, and a file with one `--set` on each line.
pub fn recipe(bundle: &[u8]) -> Result<()> {
    let scratch = Scratch::unpack(bundle)?;
    let changes = String::from_utf8_lossy(&scratch.read_or_empty("set")).into_owned();
    let changes: Vec<_> = changes.lines().map(str::to_owned).collect();
    let recipe = Recipe::load(&scratch.folder().join("recipe.toml").to_string_lossy(), &changes)?;
    let (step_s, horizon_s) = (recipe.clips.step_s, recipe.clips.horizon_s);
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

/// The input has a method, a route and then headers, each on its own line. No request may get in
/// without the token.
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
        let verdict = access.judge(&method, &uri, &headers);
        let is_refused = matches!(verdict, Verdict::Refuse(..) | Verdict::AskForToken(_));
        assert!(is_refused || token.is_none_or(|token| holds_token(&text, token)));
    }
    Ok(())
}

/// A query is percent-decoded before its token is compared, so the token counts in that form too.
fn holds_token(text: &str, token: &str) -> bool {
    let mut decoded = form_urlencoded::parse(text.as_bytes());
    text.contains(token) || decoded.any(|(key, value)| key.contains(token) || value.contains(token))
}

fn refused(error: impl std::fmt::Display) -> Error {
    Error::new(error, "Correct it")
}
