//! The body of the alias programs. It is no part of the library, so that they do not link the engine.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

/// Becomes the `rocpd` beside this program, under the name `alias`, which selects the command.
///
/// The `PATH` is not searched: the `rocpd` there may be AMD's.
pub fn launch(alias: &str) -> ExitCode {
    let error = match std::env::current_exe() {
        Ok(launcher) => {
            let program = launcher.with_file_name("rocpd");
            let cause = Command::new(&program).arg0(alias).args(std::env::args_os().skip(1)).exec();
            format!("cannot start {}, which {alias} needs beside it: {cause}", program.display())
        }
        Err(cause) => format!("cannot find the folder of {alias}: {cause}"),
    };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}
