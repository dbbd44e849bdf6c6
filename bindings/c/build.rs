//! A program that links the shared library must ask for it by its installed name, with its major version.

fn main() {
    let flag = match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("linux") => "-Wl,-soname,libforelook.so.0",
        Ok("macos") => "-Wl,-install_name,@rpath/libforelook.dylib",
        _ => return,
    };
    println!("cargo::rustc-link-arg-cdylib={flag}");
}
