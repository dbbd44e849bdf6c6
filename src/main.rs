//! This is the `forelook` binary. All of its work is done by the library's `cli` module.

fn main() -> std::process::ExitCode {
    forelook::cli::main()
}
