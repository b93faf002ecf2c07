//! An order in which each time of a replay can be computed from those before it.

use std::ops::Range;

use crate::index::Index;
use crate::meetings::Meeting;

/// Most hold a task and a meeting.
#[derive(Debug)]
pub enum Action {
    /// The task is ready, and its host comes to the barrier before it.
    Arrive(u32, u32),
    /// All have come to the barrier.
    Release(u32, u32),
    /// These tasks start, one after another.
    Start(Range<u32>),
    /// The task that started last takes part in this collective.
    Join(u32),
    /// All have joined, and the task's transfer begins.
    Hold(u32, u32),
}

/// `gpus` holds the tasks of each GPU, and `meetings` the task of each seat.
pub fn of(
    gpus: Vec<Range<usize>>,
    predecessors: impl Fn(usize) -> [Option<Index>; 2],
    meetings: &[(&Meeting, Vec<usize>)],
) -> Vec<Action> {
    let count = gpus.iter().map(|tasks| tasks.end).max().unwrap_or(0);
    let mut order = Order {
        meetings,
        absent: meetings.iter().map(|(_, tasks)| tasks.len()).collect(),
        seats: Vec::new(),
        next_seats: Vec::new(),
        holds: vec![0; count],
        is_at_barrier: vec![false; gpus.len()],
        awake: (0..gpus.len()).collect(),
        gpus,
        actions: Vec::new(),
    };
    for (place, (meeting, tasks)) in meetings.iter().enumerate() {
        for (seat, &task) in meeting.seats.iter().zip(tasks) {
            order.seats.push((task as u32, place as u32));
            order.holds[task] += u32::from(seat.is_held && !meeting.matched_by.is_barrier());
        }
    }
    order.seats.sort_unstable();
    // A seat takes two actions, and may cut a run of starts.
    order.actions.reserve(3 * order.seats.len() + order.gpus.len());
    let first_seat = |own: &Range<usize>| order.seats.partition_point(|it| it.0 < own.start as u32);
    order.next_seats = order.gpus.iter().map(first_seat).collect();
    loop {
        while let Some(gpu) = order.awake.pop() {
            while order.advance(gpu, &predecessors, false) {}
        }
        // Wrong times can make GPUs wait for each other in a circle. One of them then goes on.
        let Some(stuck) = order.gpus.iter().position(|tasks| !tasks.is_empty()) else {
            return order.actions;
        };
        order.advance(stuck, &predecessors, true);
        order.awake.push(stuck);
    }
}

struct Order<'a> {
    meetings: &'a [(&'a Meeting, Vec<usize>)],
    /// For each meeting, how many have yet to come.
    absent: Vec<usize>,
    /// Tasks with their meetings, in order.
    seats: Vec<(u32, u32)>,
    /// For each GPU, the first of those whose task has yet to start.
    next_seats: Vec<usize>,
    /// For each task, how many collectives keep it from ending.
    holds: Vec<u32>,
    /// For each GPU, the tasks that have yet to start.
    gpus: Vec<Range<usize>>,
    is_at_barrier: Vec<bool>,
    /// The GPUs that may be able to go on.
    awake: Vec<usize>,
    actions: Vec<Action>,
}

impl Order<'_> {
    /// Starts the next task of a GPU, and says whether it could.
    fn advance(
        &mut self,
        gpu: usize,
        predecessors: impl Fn(usize) -> [Option<Index>; 2],
        is_forced: bool,
    ) -> bool {
        let Some(task) = self.gpus[gpu].clone().next() else { return false };
        if !is_forced
            && predecessors(task).iter().flatten().any(|&before| self.holds[before.get()] > 0)
        {
            return false;
        }
        let (task, later) = (task as u32, &self.seats[self.next_seats[gpu]..]);
        let own = later.iter().take_while(|seat| seat.0 == task).map(|seat| seat.1);
        let (barriers, collectives): (Vec<_>, Vec<_>) =
            own.partition(|&place| self.meetings[place as usize].0.matched_by.is_barrier());
        if !std::mem::replace(&mut self.is_at_barrier[gpu], true) {
            barriers.iter().for_each(|&it| self.come(Action::Arrive(task, it), it));
        }
        if !is_forced && barriers.iter().any(|&barrier| self.absent[barrier as usize] > 0) {
            return false;
        }
        self.is_at_barrier[gpu] = false;
        self.actions.extend(barriers.iter().map(|&barrier| Action::Release(task, barrier)));
        match self.actions.last_mut() {
            Some(Action::Start(tasks)) if tasks.end == task => tasks.end += 1,
            _ => self.actions.push(Action::Start(task..task + 1)),
        }
        self.gpus[gpu].start += 1;
        self.next_seats[gpu] += barriers.len() + collectives.len();
        collectives.into_iter().for_each(|it| self.come(Action::Join(it), it));
        true
    }

    fn come(&mut self, action: Action, meeting: u32) {
        let place = meeting as usize;
        self.actions.push(action);
        self.absent[place] -= 1;
        let (meeting, tasks) = &self.meetings[place];
        if self.absent[place] > 0 {
            return;
        }
        for (seat, &task) in meeting.seats.iter().zip(tasks) {
            self.awake.push(seat.gpu);
            if seat.is_held && !meeting.matched_by.is_barrier() {
                self.actions.push(Action::Hold(task as u32, place as u32));
                self.holds[task] -= 1;
            }
        }
    }
}
