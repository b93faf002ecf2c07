//! Sharing the memory limit between operators.

use std::fmt;

use datafusion::error::Result;
use datafusion::execution::memory_pool::{
    FairSpillPool, GreedyMemoryPool, MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation,
};

/// Half for the operators that can spill, and half for those that cannot.
///
/// In one pool the sorts would fill all of it, and the small merge above them would then fail.
#[derive(Debug)]
pub(crate) struct Halves {
    limit: usize,
    spilling: FairSpillPool,
    holding: GreedyMemoryPool,
}

impl Halves {
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            spilling: FairSpillPool::new(limit / 2),
            holding: GreedyMemoryPool::new(limit / 2),
        }
    }

    fn half(&self, consumer: &MemoryConsumer) -> &dyn MemoryPool {
        if consumer.can_spill() && !is_repartition(consumer) {
            &self.spilling
        } else {
            &self.holding
        }
    }
}

/// A repartition spills when it is refused memory, and in DataFusion 55 it can then hang for good
/// (apache/datafusion#24883). So it is never refused. It mostly holds a few batches.
fn is_repartition(consumer: &MemoryConsumer) -> bool {
    consumer.name().starts_with("RepartitionExec")
}

impl fmt::Display for Halves {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--memory-limit of {} bytes", self.limit)
    }
}

impl MemoryPool for Halves {
    fn name(&self) -> &str {
        "halves"
    }

    fn register(&self, consumer: &MemoryConsumer) {
        self.half(consumer).register(consumer);
    }

    fn unregister(&self, consumer: &MemoryConsumer) {
        self.half(consumer).unregister(consumer);
    }

    fn grow(&self, reservation: &MemoryReservation, additional: usize) {
        self.half(reservation.consumer()).grow(reservation, additional);
    }

    fn shrink(&self, reservation: &MemoryReservation, shrink: usize) {
        self.half(reservation.consumer()).shrink(reservation, shrink);
    }

    fn try_grow(&self, reservation: &MemoryReservation, additional: usize) -> Result<()> {
        // An operator with its first batch has nothing to spill, however small its fair share is.
        let is_first = reservation.consumer().can_spill()
            && reservation.size() == 0
            && additional <= self.limit / 32;
        if is_first || is_repartition(reservation.consumer()) {
            self.grow(reservation, additional);
            return Ok(());
        }
        self.half(reservation.consumer()).try_grow(reservation, additional)
    }

    fn reserved(&self) -> usize {
        self.spilling.reserved() + self.holding.reserved()
    }

    fn memory_limit(&self) -> MemoryLimit {
        MemoryLimit::Finite(self.limit)
    }
}
