//! The model of a parallel GPU job. It knows no files and no SQL: it is told a [`Trace`].
//!
//! [`Job::new`] finds what each piece of work waited for, which kernels are one collective, a clock
//! for all hosts, and the steps. A [`Job`] then says where the time goes, who is to blame for the
//! waiting, and what a fix would gain. `docs/diagnosis.md` explains the methods.

mod blame;
mod breakdown;
mod calls;
mod clocks;
mod collectives;
mod cover;
mod gains;
mod gaps;
mod index;
mod job;
mod lead;
mod meetings;
mod message;
mod names;
mod sets;
mod statistics;
mod steps;
mod trace;

pub use blame::Straggler;
pub use breakdown::Breakdown;
pub use clocks::{ClockMethod, Offset};
pub use collectives::{Collective, Communicator};
pub use gains::{Cause, Forecast, Gain, MOST_ERROR};
pub use gaps::{Gap, GapCause, HostDelays};
pub use index::Index;
pub use job::Job;
pub use lead::{Gaps, is_blocking};
pub use meetings::MatchedBy;
pub use message::{Message, Operation};
pub use names::{Name, Names};
pub use steps::{Calendar, StepMethod, Steps};
pub use trace::{
    Gpu, Host, Launch, LaunchKind, Process, Region, RegionKind, Span, Trace, Work, WorkKind,
};
