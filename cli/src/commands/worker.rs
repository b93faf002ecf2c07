//! `rocpd worker`: works for commands that name it with `--workers`.

use std::num::NonZero;
use std::path::PathBuf;

use rocpd_engine::Options;
use rocpd_query::cluster::Worker;
use rocpd_query::resources::parse_size;

use crate::error::Result;
use crate::{flags, interrupt, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Where to listen. A port alone is on loopback, and port 0 is any free one. For other
    /// machines, give this one's address or 0.0.0.0
    #[arg(long, value_name = "[HOST:]PORT", default_value = "127.0.0.1:0")]
    listen: String,

    /// A private file with the job's token [default: $ROCPD_CLUSTER_TOKEN]
    #[arg(long, value_name = "FILE", value_parser = flags::local_path())]
    token_file: Option<PathBuf>,

    /// How many threads to use [default: the job's cores, or at most 16]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<usize>>,

    /// The memory that sorts and aggregates may hold before they spill to disk, as in 4GB
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    memory_limit: Option<u64>,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let mut options = Options::default();
    options.token_file = args.token_file;
    options.threads = args.threads.map(NonZero::get);
    options.memory_limit = args.memory_limit;
    options.monitor = terminal::monitor().clone();
    let worker = match args.listen.trim_start_matches(':').parse::<u16>() {
        Ok(port) => Worker::bind(&format!("127.0.0.1:{port}"), &options)?,
        Err(_) => Worker::bind(&args.listen, &options)?,
    };
    interrupt::listen();

    // The output of all of a job's workers is a file for `--workers @FILE`.
    terminal::print(&worker.address())?;
    Ok(worker.with_errands(vec![rocpd_analysis::ERRANDS, rocpd_export::ERRANDS]).serve()?)
}
