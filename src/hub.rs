//! Downloading a named backbone's weights from the Hugging Face hub, into the cache where the core
//! looks for them.
//!
//! This does not go through `hf-hub`: its blocking client trusts only its own list of certificates,
//! which fails behind a company's proxy.

use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use forelook_core::error::Setting;
use forelook_core::features::{WEIGHTS_FILE, download_path};
use forelook_core::file::tensors::TensorFile;
use ureq::tls::{RootCerts, TlsConfig};

use crate::files::atomic;
use crate::{Error, ErrorKind, Result, progress};

const HUB: &str = "https://huggingface.co";
const MAX_BYTES: u64 = 1 << 30;
const ANSWER_WITHIN: Option<Duration> = Some(Duration::from_secs(60));
const FINISH_WITHIN: Option<Duration> = Some(Duration::from_secs(1800));

/// Downloads a repository's weights, and gives the path that they now have.
pub fn fetch(repository: &str) -> Result<PathBuf> {
    let path = download_path(repository)?;
    atomic::check_writable(&path, [])?;
    let hub = std::env::var("HF_ENDPOINT").unwrap_or(HUB.to_owned());
    let url = format!("{}/{repository}/resolve/main/{WEIGHTS_FILE}", hub.trim_end_matches('/'));
    tracing::info!("Downloading {repository} to {}", path.display());
    atomic::write(&path, &download(&url)?).map(|()| path)
}

fn download(url: &str) -> Result<Vec<u8>> {
    let failed = |reason: &dyn std::fmt::Display| {
        let remedy = "Try again, or fetch that file some other way and give its path";
        Error::new(format!("cannot download {url}: {reason}"), remedy)
            .of_kind(ErrorKind::BackboneMissing)
            .mended_by(Setting::Backbone)
    };
    // Its successor adds post-quantum secrecy, which public weights do not need, and a long C build.
    #[allow(deprecated)]
    let cryptography = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(cryptography)
        .root_certs(RootCerts::PlatformVerifier);
    let agent = ureq::Agent::config_builder()
        .tls_config(tls.build())
        .timeout_connect(ANSWER_WITHIN)
        .timeout_global(FINISH_WITHIN)
        .build()
        .new_agent();
    let body = agent.get(url).call().map_err(|error| failed(&error))?.into_body();

    let bar = progress::bar("{bar:20.cyan/blue} {bytes} of {total_bytes}, {eta} left");
    bar.set_length(body.content_length().unwrap_or(0));
    let mut bytes = Vec::new();
    let read = bar.wrap_read(body.into_reader().take(MAX_BYTES)).read_to_end(&mut bytes);
    bar.finish_and_clear();
    read.map_err(|error| failed(&error))?;
    // A hotel's sign-in page must not be cached as weights.
    TensorFile::parse(&bytes, "").map_err(|_| failed(&"the answer is not a file of weights"))?;
    Ok(bytes)
}
