//! The commands of `rocpd`: one file each, with its `Args` and its `run`.

mod completions;
mod man;
mod query;
mod shell;

use crate::error::Result;

#[derive(clap::Subcommand)]
#[allow(clippy::large_enum_variant, reason = "there is one value in a process")]
pub(crate) enum Command {
    /// Run one SQL query, and print, save or mail the result
    Query(query::Args),

    /// Run SQL interactively (also `rocpd-sql`)
    Shell(shell::Args),

    /// Print the script that completes commands and flags in a shell
    Completions(completions::Args),

    /// Write the man pages
    Man(man::Args),
}

pub(crate) fn run(command: Command) -> Result<()> {
    match command {
        Command::Query(args) => query::run(args),
        Command::Shell(args) => shell::run(args),
        Command::Completions(args) => completions::run(args),
        Command::Man(args) => man::run(args),
    }
}
