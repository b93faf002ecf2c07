//! Real worker processes on loopback.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::Mutex;

use crate::Scratch;

/// Workers that run in a folder of their own until they are dropped.
pub struct Workers {
    pub addresses: Vec<String>,
    processes: Vec<Mutex<Child>>,
    home: Scratch,
}

impl Workers {
    pub const TOKEN: &str = "the-token-of-this-test";

    pub fn start(count: usize) -> Self {
        Self::start_with(count, &[])
    }

    /// Gives the workers these environment variables.
    pub fn start_with(count: usize, variables: &[(String, String)]) -> Self {
        let mut workers =
            Self { addresses: Vec::new(), processes: Vec::new(), home: Scratch::new() };
        let token = workers.home.write("token", format!("{}\n", Self::TOKEN));
        fs::set_permissions(token, fs::Permissions::from_mode(0o600)).expect("a private file");
        for _ in 0..count {
            let run = workers.home.rocpd(["worker", "--threads=2", "--token-file=token"]);
            let mut command = run.into_command();
            command.envs(variables.iter().cloned()).stdout(Stdio::piped());
            let mut process = command.spawn().expect("a worker starts");
            let address = BufReader::new(process.stdout.take().expect("a pipe")).lines().next();
            workers.processes.push(Mutex::new(process));
            workers.addresses.push(address.expect("it prints its address").expect("as text"));
        }
        workers
    }

    pub fn token_file(&self) -> PathBuf {
        self.home.path("token")
    }

    /// The flags that make a command use these workers.
    pub fn flags(&self) -> [String; 2] {
        let (workers, token) = (self.addresses.join(","), self.token_file());
        [format!("--workers={workers}"), format!("--token-file={}", token.display())]
    }

    /// Ends one without warning, and waits until it is gone.
    pub fn kill(&self, index: usize) {
        let mut process = self.processes[index].lock().expect("no other test has failed with it");
        _ = process.kill();
        _ = process.wait();
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        (0..self.processes.len()).for_each(|index| self.kill(index));
    }
}
