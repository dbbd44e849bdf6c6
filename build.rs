//! Checks libtorch's version, and records its folder in the binary so that no
//! `LD_LIBRARY_PATH` is needed.

use std::path::Path;

const LIBTORCH_VERSION: &str = "2.11.0";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // Set by `torch-sys`, so absent without the `torch` feature.
    let Ok(lib_dir) = std::env::var("DEP_TCH_LIBTORCH_LIB") else { return };

    // `torch-sys` checks the version only where a `build-version` file exists, and wheels have none.
    let header = Path::new(&lib_dir).join("../include/torch/headeronly/version.h");
    let declared = std::fs::read_to_string(header).unwrap_or_default();
    if !declared.contains(&format!("\"{LIBTORCH_VERSION}\"")) {
        println!(
            "cargo::error={lib_dir} is not libtorch {LIBTORCH_VERSION}. Point LIBTORCH at that \
             version, or unset it and run `make build`, which installs it."
        );
    }
    println!("cargo::rustc-env=FORELOOK_LIBTORCH_VERSION={LIBTORCH_VERSION}");
    println!("cargo::rustc-link-arg=-Wl,-rpath,{lib_dir}");
}
