//! This is Forelook's engine as a C library. It only carries values and errors across. The doc
//! comments here become those of `include/forelook.h`.
#![allow(unsafe_code, reason = "every function here is called from C, with C's pointers")]

mod engine;
mod inputs;
mod prediction;
mod status;

#[cfg(test)]
mod tests {
    use std::fs;

    #[test]
    fn the_header_is_what_the_source_gives() {
        let config = cbindgen::Config::from_file("cbindgen.toml").unwrap();
        let bindings =
            cbindgen::Builder::new().with_config(config).with_src("src/lib.rs").generate();
        let mut header = Vec::new();
        bindings.unwrap().write(&mut header);
        if std::env::var_os("FORELOOK_WRITE_HEADER").is_some() {
            fs::write("include/forelook.h", &header).unwrap();
        }
        let is_current = fs::read("include/forelook.h").unwrap() == header;
        assert!(is_current, "run this test again with FORELOOK_WRITE_HEADER=1");
    }
}
