//! The `forelook` command.

fn main() -> std::process::ExitCode {
    forelook::cli::main()
}
