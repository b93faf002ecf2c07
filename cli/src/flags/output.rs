//! Where outputs go.

use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::LazyLock;

use rocpd_schema::placeholders::{self, Process};

use crate::terminal::Stream;

/// One description for the whole run, so that `%launch_time%` is the same in every name.
static PROCESS: LazyLock<Process> = LazyLock::new(Process::current);

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Output")]
pub(crate) struct OutputFlags {
    /// The base name of the files. It may hold folders, and placeholders such as %hostname%
    /// [env: ROCPD_OUTPUT_NAME]
    #[arg(short = 'o', long, value_name = "NAME")]
    output_file: Option<String>,

    /// The folder or s3:// prefix of the files [env: ROCPD_OUTPUT_PATH] [default: ./rocpd-output-data]
    #[arg(short = 'd', long, value_name = "FOLDER", value_hint = clap::ValueHint::DirPath)]
    output_path: Option<String>,
}

impl OutputFlags {
    pub fn directory(&self) -> String {
        let folder = setting(&self.output_path, ["ROCPD_OUTPUT_PATH", "ROCPROF_OUTPUT_PATH"]);
        expand_path(folder.as_deref().unwrap_or("rocpd-output-data"))
    }

    pub fn name(&self, default: &str) -> String {
        let name = setting(&self.output_file, ["ROCPD_OUTPUT_NAME", "ROCPROF_OUTPUT_FILE_NAME"]);
        expand_path(name.as_deref().unwrap_or(default))
    }

    /// The name of a command's only file, less the extension, which the user may have typed.
    pub fn stem(&self, default: &str, extension: &str) -> String {
        let name = self.name("");
        let stem = name.strip_suffix(&format!(".{extension}")).unwrap_or(&name);
        let is_unnamed = stem.is_empty() || stem.ends_with('/');
        format!("{stem}{}", if is_unnamed { default } else { "" })
    }

    /// The stream that takes the files' content, with `-o -` or a folder that is named after it.
    pub fn stream(&self) -> Option<Stream> {
        if self.name("") == "-" { Some(Stream::Stdout) } else { Stream::named(&self.directory()) }
    }
}

/// Expands a leading `~/` and the placeholders.
pub(crate) fn expand_path(text: &str) -> String {
    expand_home(&placeholders::expand(text, &PROCESS))
}

/// The shell leaves `~/` alone in quotes and after `--flag=`.
pub(crate) fn expand_home(text: &str) -> String {
    match (text.strip_prefix('~'), std::env::home_dir()) {
        (Some(rest), Some(home)) if rest.is_empty() || rest.starts_with('/') => {
            format!("{}{rest}", home.display())
        }
        _ => text.to_owned(),
    }
}

/// Parses a flag that names a local file.
pub(crate) fn local_path(text: &str) -> Result<PathBuf, Infallible> {
    Ok(expand_home(text).into())
}

fn setting(flag: &Option<String>, variables: [&str; 2]) -> Option<String> {
    let mut values = variables.into_iter().filter_map(|name| std::env::var(name).ok());
    flag.clone().or_else(|| values.find(|value| !value.is_empty()))
}
