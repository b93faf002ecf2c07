//! The environment variables in which job launchers announce a process's rank.

/// The variables of one launcher.
#[derive(Clone, Copy, Debug)]
pub struct Launcher {
    /// Holds the process's rank in the job.
    pub rank: &'static str,
    /// Holds the number of ranks.
    pub size: &'static str,
}

/// In order of trust. Slurm is last because a launcher inside a Slurm job inherits a
/// `SLURM_PROCID` that is not the rank.
pub const LAUNCHERS: &[Launcher] = &[
    Launcher { rank: "OMPI_COMM_WORLD_RANK", size: "OMPI_COMM_WORLD_SIZE" },
    Launcher { rank: "MV2_COMM_WORLD_RANK", size: "MV2_COMM_WORLD_SIZE" },
    Launcher { rank: "FLUX_TASK_RANK", size: "FLUX_JOB_SIZE" },
    Launcher { rank: "PALS_RANKID", size: "PMI_SIZE" },
    Launcher { rank: "PMIX_RANK", size: "OMPI_COMM_WORLD_SIZE" },
    Launcher { rank: "PMI_RANK", size: "PMI_SIZE" },
    Launcher { rank: "RANK", size: "WORLD_SIZE" },
    Launcher { rank: "SLURM_PROCID", size: "SLURM_NTASKS" },
];
