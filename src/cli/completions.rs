//! `forelook completions` prints a script that completes commands and flags in a shell. The script
//! is generated from the same definitions as `--help`.

use crate::Result;
use crate::pipeline::sink::emit;

#[derive(clap::Args)]
#[command(after_help = "To use it:
  bash  forelook completions bash > ~/.forelook.bash && echo '. ~/.forelook.bash' >> ~/.bashrc
  zsh   forelook completions zsh > ~/.forelook.zsh && echo '. ~/.forelook.zsh' >> ~/.zshrc
  fish  forelook completions fish > ~/.config/fish/completions/forelook.fish")]
pub struct Args {
    /// The shell that the script is for
    shell: clap_complete::Shell,
}

pub fn execute(args: &Args, mut command: clap::Command) -> Result<()> {
    // The script goes to a buffer first, because the generator panics if a write fails.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "forelook", &mut script);
    emit(&mut std::io::stdout(), &String::from_utf8_lossy(&script))
}
