//! A launcher for `rocpd`.

#[path = "../launcher.rs"]
mod launcher;

fn main() -> std::process::ExitCode {
    launcher::launch("rocpd2otf2")
}
