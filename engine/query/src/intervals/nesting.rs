//! Which ranges of one key are open at an instant. The ranges need not nest.

use std::cmp::Reverse;

#[derive(Clone, Copy, Debug)]
pub(super) struct Range {
    pub start: i64,
    pub end: i64,
    /// Of two ranges with the same bounds, the one with the lower id is outside.
    pub id: i64,
    pub name: u32,
    pub occurrence: Option<i64>,
}

/// Sorts outer ranges before inner ones.
pub(super) type Place = (i64, Reverse<i64>, i64);

impl Range {
    pub fn place(&self) -> Place {
        (self.start, Reverse(self.end), self.id)
    }
}

/// Knows only how many are open, in a third of the memory of a [`Nesting`].
pub(super) struct Depths {
    places: Vec<Place>,
    sorted_ends: Vec<i64>,
}

impl Depths {
    pub fn new(mut places: Vec<Place>) -> Self {
        places.retain(|(start, end, _)| *start < end.0);
        places.sort();
        let mut sorted_ends: Vec<i64> = places.iter().map(|(_, end, _)| end.0).collect();
        sorted_ends.sort();
        Self { places, sorted_ends }
    }

    /// How many ranges lie outside this one and are open at its start.
    pub fn of(&self, inner: &Range) -> usize {
        let opened = self.places.partition_point(|place| *place < inner.place());
        opened - self.sorted_ends.partition_point(|end| *end <= inner.start)
    }
}

pub(super) struct Nesting {
    /// Outermost first.
    ranges: Vec<Range>,
    /// A binary tree over `ranges`, from index 1, in which a node holds the latest end below it.
    latest_ends: Vec<i64>,
}

impl Nesting {
    /// `name_order` breaks the last ties, so that the order of the input never shows.
    pub fn new(mut ranges: Vec<Range>, name_order: &[u32]) -> Self {
        ranges.retain(|range| range.start < range.end);
        ranges.sort_by_key(|range| {
            (range.place(), name_order.get(range.name as usize), range.occurrence)
        });
        let leaves = ranges.len().next_power_of_two();
        let mut latest_ends = vec![i64::MIN; 2 * leaves];
        latest_ends[leaves..].iter_mut().zip(&ranges).for_each(|(end, range)| *end = range.end);
        for node in (1..leaves).rev() {
            latest_ends[node] = latest_ends[2 * node].max(latest_ends[2 * node + 1]);
        }
        Self { ranges, latest_ends }
    }

    /// Fills `open` with the ranges that hold the instant, outermost first.
    pub fn find_open(&self, instant: i64, open: &mut Vec<Range>) {
        let started = self.ranges.partition_point(|range| range.start <= instant);
        self.descend(1, 0..self.latest_ends.len() / 2, started, instant, open);
    }

    fn descend(
        &self,
        node: usize,
        below: std::ops::Range<usize>,
        started: usize,
        instant: i64,
        open: &mut Vec<Range>,
    ) {
        if below.start >= started || self.latest_ends[node] <= instant {
            return;
        }
        if below.len() == 1 {
            return open.push(self.ranges[below.start]);
        }
        let middle = below.start + below.len() / 2;
        self.descend(2 * node, below.start..middle, started, instant, open);
        self.descend(2 * node + 1, middle..below.end, started, instant, open);
    }
}
