//! The model of one run, with the names that users know its parts by.

use itertools::Itertools;
use rocpd_job::Job;

pub(crate) struct Run {
    pub number: i64,
    pub job: Job,
    /// For each GPU of the job.
    pub places: Vec<Place>,
    /// For each host of the job.
    pub hosts: Vec<HostPlace>,
}

/// A GPU, as one process uses it.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    /// The process's first recording that has work on it.
    pub guid: String,
    pub rank: Option<i64>,
    pub hostname: Option<String>,
    pub pid: Option<i64>,
    pub agent: Option<i64>,
    /// Its number among the GPUs of its host.
    pub gpu: Option<i64>,
}

#[derive(Clone, Debug)]
pub(crate) struct HostPlace {
    pub hostname: Option<String>,
    pub first_rank: Option<i64>,
}

impl Run {
    pub fn into_names(self) -> rocpd_job::Names {
        self.job.trace.names
    }

    pub fn gpus(&self) -> std::ops::Range<usize> {
        0..self.places.len()
    }

    /// How many GPUs there are, if those that processes share count once.
    pub fn device_count(&self) -> usize {
        let device = |gpu: usize| (self.job.trace.gpus[gpu].host, self.places[gpu].agent);
        self.gpus().map(device).unique().count()
    }

    /// In ascending order, and each once.
    pub fn ranks_of(&self, gpus: &[usize]) -> Vec<i64> {
        let mut ranks: Vec<i64> = gpus.iter().filter_map(|&gpu| self.places[gpu].rank).collect();
        ranks.sort_unstable();
        ranks.dedup();
        ranks
    }
}
