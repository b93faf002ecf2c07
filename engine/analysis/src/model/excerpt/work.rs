//! Reads a recording's `gpu_work`.

use std::sync::Arc;

use rocpd_job::{Name, Span, Trace, Work, WorkKind};
use rocpd_query::Result;
use rocpd_scan::Recording;
use rocpd_scan::distinct::Memo;
use rocpd_schema::events::EventView;

use super::pieces::{Dictionary, Reader, Rows};
use super::{Brief, messages};

#[rustfmt::skip]
const KERNELS: (EventView, &[&str]) = (EventView::Kernels, &[
    "id", "start", "end", "name", "agent_abs_index", "stack_id", "stream_id", "queue_id",
    "dispatch_id", "grid_x", "grid_y", "grid_z", "extdata",
]);
#[rustfmt::skip]
const COPIES: (EventView, &[&str]) = (EventView::Copies, &[
    "start", "end", "name", "stack_id", "stream_id",
    "src_agent_abs_index", "src_agent_type", "dst_agent_abs_index", "dst_agent_type",
]);

#[derive(Default)]
pub(super) struct Piece {
    /// Kernels count as computing, whatever their names.
    pub work: Vec<Dispatched>,
    pub ids: DispatchIds,
}

pub(super) struct Dispatched {
    pub work: Work,
    pub agent: Option<i64>,
    /// 0 if it has none.
    pub stack_id: i64,
}

/// Those of some kernels.
#[derive(Clone, Copy, Default)]
pub(super) struct DispatchIds {
    kernels: i64,
    /// The least and the greatest, but for 0.
    range: Option<(i64, i64)>,
}

impl DispatchIds {
    pub fn include(&mut self, other: Self) {
        self.kernels += other.kernels;
        let both = self.range.zip(other.range).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)));
        self.range = both.or(self.range).or(other.range);
    }

    pub fn have_holes(self) -> bool {
        self.range.is_some_and(|(first, last)| last.abs_diff(first) >= self.kernels as u64)
    }
}

pub(super) fn read(
    reader: &Reader,
    recording: &Arc<Recording>,
    brief: &Brief,
    mut take: impl FnMut(Dictionary, Piece),
) -> Result<()> {
    for (view, add) in [(KERNELS, Piece::add_kernels as Add), (COPIES, Piece::add_copies)] {
        let add =
            |piece: &mut Piece, texts: &mut Trace, rows: &Rows| add(piece, texts, rows, brief);
        reader.read(view, recording, add, &mut take)?;
    }
    Ok(())
}

type Add = fn(&mut Piece, &mut Trace, &Rows, &Brief) -> Result<()>;

impl Piece {
    fn add_kernels(&mut self, texts: &mut Trace, rows: &Rows, brief: &Brief) -> Result<()> {
        let (start, end) = (rows.integers("start")?, rows.integers("end")?);
        let (id, dispatch_id) = (rows.integers("id")?, rows.integers("dispatch_id")?);
        let (agent, stack_id) = (rows.integers("agent_abs_index")?, rows.integers("stack_id")?);
        let (stream, queue) = (rows.integers("stream_id")?, rows.integers("queue_id")?);
        let grid = [rows.integers("grid_x")?, rows.integers("grid_y")?, rows.integers("grid_z")?];
        let (name, extdata) = (rows.texts("name")?, rows.texts("extdata")?);
        let mut names = Memo::over(&[rows.column("name")?.clone()]);
        let mut messages = Memo::over(&[rows.column("extdata")?.clone()]);
        self.work.reserve(rows.count());
        for row in 0..rows.count() {
            let is_late = id(row).is_some_and(|id| brief.late_kernels.binary_search(&id).is_ok());
            let is_timed = |&(start, end): &(i64, i64)| brief.is_plausible(start, end) && end != 0;
            let Some((start, end)) = start(row).zip(end(row)).filter(|it| is_timed(it) && !is_late)
            else {
                continue;
            };
            let range = dispatch_id(row).filter(|id| *id != 0).map(|id| (id, id));
            self.ids.include(DispatchIds { kernels: 1, range });
            let Some(span) = Span::checked(start, end) else { continue };
            // Without traced calls, all streams may have the id 0.
            let stream = stream(row).filter(|id| *id != 0).or(queue(row).map(i64::wrapping_neg));
            let name = names.get(row, || texts.names.intern(name(row)));
            let work = Work {
                size: grid.iter().map(|it| it(row).unwrap_or(0) as f64).product::<f64>() as f32,
                message: messages.get(row, || {
                    let message = messages::of_kernel(extdata(row), &mut texts.names)?;
                    Some(texts.add_message(message))
                }),
                ..plain(WorkKind::Compute, span, name, stream)
            };
            let stack_id = stack_id(row).unwrap_or(0);
            self.work.push(Dispatched { work, agent: agent(row), stack_id });
        }
        Ok(())
    }

    fn add_copies(&mut self, texts: &mut Trace, rows: &Rows, brief: &Brief) -> Result<()> {
        let (start, end) = (rows.integers("start")?, rows.integers("end")?);
        let (stream, stack_id) = (rows.integers("stream_id")?, rows.integers("stack_id")?);
        let from = rows.integers("src_agent_abs_index")?;
        let to = rows.integers("dst_agent_abs_index")?;
        let (from_type, to_type) = (rows.texts("src_agent_type")?, rows.texts("dst_agent_type")?);
        let name = rows.texts("name")?;
        for row in 0..rows.count() {
            let Some(span) = brief.span(start(row), end(row)).filter(|span| span.end != 0) else {
                continue;
            };
            let agents = match (from_type(row), to_type(row)) {
                ("", _) if from(row).is_none() => {
                    [(name(row) == "MEMORY_FILL").then(|| to(row)), None]
                }
                ("GPU", "GPU") => {
                    let is_to_peer = from(row).zip(to(row)).is_some_and(|(from, to)| from != to);
                    [Some(to(row)), is_to_peer.then(|| from(row))]
                }
                (_, "GPU") => [Some(to(row)), None],
                ("GPU", _) => [Some(from(row)), None],
                _ => continue,
            };
            for agent in agents.into_iter().flatten() {
                let work = plain(WorkKind::Copy, span, texts.names.intern(name(row)), stream(row));
                self.work.push(Dispatched { work, agent, stack_id: stack_id(row).unwrap_or(0) });
            }
        }
        Ok(())
    }
}

fn plain(kind: WorkKind, span: Span, name: Name, stream: Option<i64>) -> Work {
    let stream = stream.unwrap_or(0) as u32;
    Work { span, name, kind, stream, size: 0.0, launch: None, message: None }
}
