//! Which of a process's recorded environment variables may be passed on.
//!
//! The profiler records the whole environment, access tokens included. Only the variables that
//! place a process in its job, and the profiler's own settings, are of use to a reader.

use serde_json::{Map, Value};

/// Variables in which launchers give a process its rank, in the job or on its node.
const RANK_VARIABLES: &[&str] = &[
    "FLUX_TASK_LOCAL_ID",
    "FLUX_TASK_RANK",
    "LOCAL_RANK",
    "MPI_LOCALRANKID",
    "MPI_RANK",
    "MPI_RANKID",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "MV2_COMM_WORLD_RANK",
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "OMPI_COMM_WORLD_RANK",
    "PALS_LOCAL_RANKID",
    "PALS_RANKID",
    "PBS_NODENUM",
    "PMIX_RANK",
    "PMI_RANK",
    "RANK",
    "SLURM_LOCALID",
    "SLURM_PROCID",
];

const JOB_SIZE_VARIABLES: &[&str] = &[
    "FLUX_JOB_SIZE",
    "MPI_LOCALNRANKS",
    "MPI_NRANKS",
    "MPI_SIZE",
    "MV2_COMM_WORLD_SIZE",
    "OMPI_COMM_WORLD_SIZE",
    "PMI_SIZE",
    "SLURM_NTASKS",
    "WORLD_SIZE",
];

/// `ROCPD_CLUSTER_TOKEN` starts with `ROCP` too.
const SECRET_WORDS: &[&str] = &["CREDENTIAL", "KEY", "PASSW", "SECRET", "TOKEN"];

/// Whether a variable is a rank, a job size or a profiler setting, and so may be shared.
pub fn is_shareable(name: &str) -> bool {
    RANK_VARIABLES.contains(&name)
        || JOB_SIZE_VARIABLES.contains(&name)
        || (name.starts_with("ROCP") && !SECRET_WORDS.iter().any(|word| name.contains(word)))
}

/// The shareable part of a process's `environment`, which is a JSON object.
///
/// Text that is no JSON object cannot be judged, so none of it is kept.
pub fn shareable_json(environment: &str) -> String {
    let mut variables: Map<String, Value> = serde_json::from_str(environment).unwrap_or_default();
    variables.retain(|name, _| is_shareable(name));
    Value::Object(variables).to_string()
}
