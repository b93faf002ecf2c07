//! Records what `rocpd --version` tells about the build, and makes `rocpd` start quickly.

use std::env;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // Relocating DataFusion's 300,000 pointers would take a third of a small query's time.
    if env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        println!("cargo::rustc-link-arg-bin=rocpd=-no-pie");
    }
    let compiler = output_of(&env::var("RUSTC").unwrap_or("rustc".into()), &["--version"]);
    let compiler_version = compiler.as_deref().and_then(|text| text.split(' ').nth(1));
    println!("cargo::rustc-env=ROCPD_COMPILER_VERSION={}", compiler_version.unwrap_or("unknown"));
    println!("cargo::rustc-env=ROCPD_TARGET={}", env::var("TARGET").unwrap_or_default());
    println!("cargo::rustc-env=ROCPD_GIT_REVISION={}", revision().unwrap_or("unknown".into()));
}

/// A debug build goes without, so that a commit does not make it stale.
fn revision() -> Option<String> {
    env::var("PROFILE").ok().filter(|profile| profile == "release")?;
    let head_log = output_of("git", &["rev-parse", "--git-path", "logs/HEAD"])?;
    println!("cargo::rerun-if-changed={head_log}");
    output_of("git", &["rev-parse", "HEAD"])
}

fn output_of(program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
