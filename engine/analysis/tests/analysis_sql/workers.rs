//! Two workers, on threads of this process.

use std::io::Write;
use std::sync::LazyLock;

use rocpd_query::cluster::Worker;
use rocpd_query::{Engine, Monitor, Options};

/// A file without a name, which goes with the process.
static TOKEN: LazyLock<std::fs::File> = LazyLock::new(|| {
    let mut file = tempfile::NamedTempFile::new().expect("a private file").into_file();
    file.write_all(b"the-token-of-this-test").expect("a token");
    file
});

static ADDRESSES: LazyLock<[String; 2]> = LazyLock::new(|| {
    [(); 2].map(|()| {
        let mut options = Options::default();
        options.token_file = Some(token_file());
        let worker = Worker::bind("127.0.0.1:0", &options).expect("a worker");
        let address = worker.address();
        std::thread::spawn(|| worker.with_errands(vec![rocpd_analysis::ERRANDS]).serve());
        address
    })
});

fn token_file() -> std::path::PathBuf {
    format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&*TOKEN)).into()
}

/// These options, for a session whose test fails if the workers cannot run a query.
pub fn using(options: &Options) -> Options {
    let mut options = options.clone();
    (options.workers, options.token_file) = (ADDRESSES.to_vec(), Some(token_file()));
    options.engine = Engine::DataFusion;
    options.monitor = Monitor::new(|notice| assert!(!notice.contains("locally"), "{notice}"));
    options
}
