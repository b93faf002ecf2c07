//! What a program asked of its communication library.

use serde::{Deserialize, Serialize};

use crate::names::{Name, Names};

/// A communication call, as far as it was recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    pub operation: Option<Operation>,
    /// Equal on all members.
    pub communicator: Option<Name>,
    /// The communicator's size.
    pub members: Option<u32>,
    /// The caller's rank in the communicator.
    pub own_rank: Option<u32>,
    /// The other side of a send or a receive, as a rank of the communicator.
    pub peer: Option<u32>,
    /// One rank's share, where the operation [has shares](Operation::has_shares).
    pub bytes: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Operation {
    AllReduce,
    AllGather,
    ReduceScatter,
    AllToAll,
    Broadcast,
    Reduce,
    Gather,
    Scatter,
    Barrier,
    Send,
    Recv,
}

impl Operation {
    /// Reads the name of a function, a kernel or PyTorch's collective, such as `_allgather_base`.
    pub fn named(name: &str) -> Option<Self> {
        // Longer words come before those that they hold.
        const WORDS: [(&str, Option<Operation>); 14] = [
            // This kernel carries sends, receives and exchanges, and in some releases everything.
            ("sendrecv", None),
            ("allreduce", Some(Operation::AllReduce)),
            ("allgather", Some(Operation::AllGather)),
            ("reducescatter", Some(Operation::ReduceScatter)),
            ("alltoall", Some(Operation::AllToAll)),
            ("broadcast", Some(Operation::Broadcast)),
            ("bcast", Some(Operation::Broadcast)),
            ("crossdevicereduce", Some(Operation::AllReduce)),
            ("reduce", Some(Operation::Reduce)),
            ("gather", Some(Operation::Gather)),
            ("scatter", Some(Operation::Scatter)),
            ("barrier", Some(Operation::Barrier)),
            ("send", Some(Operation::Send)),
            ("recv", Some(Operation::Recv)),
        ];
        let letters = name.split('(').next()?.to_lowercase().replace('_', "");
        WORDS.iter().find(|(word, _)| letters.contains(word))?.1
    }

    /// What a kernel's name tells. Other libraries than NCCL use the short words for anything.
    pub(crate) fn of_kernel(name: &str) -> Option<Self> {
        let is_nccl = name.starts_with("nccl");
        Self::named(name).filter(|operation| is_nccl || operation.is_symmetric())
    }

    /// What a call of MPI does before it returns.
    pub(crate) fn of_mpi(name: &str) -> Option<Self> {
        let function = name.trim_start_matches('P').strip_prefix("MPI_")?;
        Self::named(function)
            .filter(|_| !function.starts_with(['I', 'i']) && !function.starts_with("Neighbor"))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::AllReduce => "AllReduce",
            Self::AllGather => "AllGather",
            Self::ReduceScatter => "ReduceScatter",
            Self::AllToAll => "AllToAll",
            Self::Broadcast => "Broadcast",
            Self::Reduce => "Reduce",
            Self::Gather => "Gather",
            Self::Scatter => "Scatter",
            Self::Barrier => "Barrier",
            Self::Send => "Send",
            Self::Recv => "Recv",
        }
    }

    /// Whether its buffer is made of one share for each member.
    pub fn has_shares(self) -> bool {
        use Operation::{AllGather, AllToAll, Gather, ReduceScatter, Scatter};
        matches!(self, AllGather | ReduceScatter | AllToAll | Gather | Scatter)
    }

    /// What turns bytes per second into the traffic on one link, as `nccl-tests` defines it.
    pub(crate) fn bus_factor(self, members: usize) -> f64 {
        let foreign_share = (members as f64 - 1.0) / members as f64;
        match self {
            Self::AllReduce => 2.0 * foreign_share,
            _ if self.has_shares() => foreign_share,
            _ => 1.0,
        }
    }

    pub(crate) fn is_point_to_point(self) -> bool {
        matches!(self, Self::Send | Self::Recv)
    }

    /// Whether no member can end before all have started.
    pub(crate) fn is_symmetric(self) -> bool {
        use Operation::{AllGather, AllReduce, AllToAll, Barrier, ReduceScatter};
        matches!(self, AllReduce | AllGather | ReduceScatter | AllToAll | Barrier)
    }
}

impl Message {
    /// Reads the text of a range that `RCCL_LOG_ROCTX=1` made, such as
    /// `{RCCL_Send: NCCL communicator ID: -12, Message size [bytes]: 64, Peer rank: 1}`.
    pub fn from_range(text: &str, names: &mut Names) -> Option<Self> {
        let text = text.strip_prefix("{RCCL_")?.trim_end_matches('}');
        let (function, fields) = text.split_once(':').unwrap_or((text, ""));
        let field = |label: &str| {
            let mut fields = fields.split(',').filter_map(|field| field.rsplit_once(':'));
            fields.find(|(name, _)| name.contains(label)).map(|(_, value)| value.trim())
        };
        Some(Self {
            operation: Some(Operation::named(function)?),
            communicator: field("communicator ID").map(|id| names.intern(id)),
            bytes: field("[bytes]").and_then(|bytes| bytes.parse().ok()),
            peer: field("Peer rank").and_then(|peer| peer.parse().ok()),
            ..Self::default()
        })
    }
}
