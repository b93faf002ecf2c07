//! Links the work of one recording to the calls that launched it, by their `stack_id`.

use itertools::Itertools;
use rocpd_job::{Gpu, Launch};

/// A region that may have launched work.
pub(super) struct Site {
    /// 0 if it has none.
    pub stack_id: i64,
    pub launch: Launch,
    pub library: Library,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Library {
    Hip,
    Hsa,
    Other,
}

#[derive(Default)]
pub(super) struct Launches {
    /// The `stack_id` of each piece of work that has one, with its GPU and its place there.
    work: Vec<(i64, u32, u32)>,
    sites: Vec<Site>,
}

impl Launches {
    pub fn add_work(&mut self, stack_id: i64, gpu: usize, place: usize) {
        self.work.extend((stack_id != 0).then_some((stack_id, gpu as u32, place as u32)));
    }

    pub fn add_sites(&mut self, sites: Vec<Site>) {
        if !self.work.is_empty() {
            self.sites.extend(sites);
        }
    }

    pub fn link(mut self, gpus: &mut [Gpu]) {
        self.work.sort();
        self.sites.sort_unstable_by_key(|site| (site.stack_id, site.launch.span.start));
        let has_hsa = self.sites.iter().any(|site| site.library == Library::Hsa);
        let hip_calls = self.sites.iter().filter(|site| has_hsa && site.library == Library::Hip);
        let hip_calls =
            hip_calls.map(|site| &site.launch).sorted_by_key(|it| begin(it)).collect_vec();
        // Under `--sys-trace` a kernel names an HSA call, and its launch is the HIP call around that.
        let around = |inner: &Launch| {
            let later = hip_calls.partition_point(|it| begin(it) <= begin(inner));
            Some(*hip_calls[later.checked_sub(1)?])
                .filter(|it| it.thread == inner.thread && it.span.contains(inner.span))
        };
        let mut sites = self.sites.iter().peekable();
        for (stack_id, gpu, place) in self.work {
            while sites.next_if(|site| site.stack_id < stack_id).is_some() {}
            let Some(site) = sites.peek().filter(|site| site.stack_id == stack_id) else {
                continue;
            };
            let outer = (site.library == Library::Hsa).then(|| around(&site.launch)).flatten();
            gpus[gpu as usize].work[place as usize].launch = outer.or(Some(site.launch));
        }
    }
}

fn begin(call: &Launch) -> (u32, i64) {
    (call.thread, call.span.start)
}
