//! Reads a recording's rows a few pieces at a time, one on each thread.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int64Array, RecordBatch};
use itertools::Itertools;
use rocpd_cell::{Cells, Reading};
use rocpd_job::{Message, Names, Trace};
use rocpd_query::{Result, Session};
use rocpd_scan::{Monitor, Recording, ScanTable, keys_of};
use rocpd_schema::events::EventView;
use rocpd_sources::source::Part;
use rocpd_store::parallel;

use crate::timeline::drawn_table;

/// Enough to repay the start of a scan, and little to hold twice.
const PIECE_ROWS: u64 = 1 << 17;
const VIEWS: [EventView; 3] = [EventView::Kernels, EventView::Copies, EventView::Regions];

/// What the names and messages of a piece's events refer to.
pub(super) type Dictionary<'a> = (&'a Names, &'a [Message]);

pub(in crate::model) struct Reader {
    /// One for each of [`VIEWS`].
    pub tables: Vec<Arc<ScanTable>>,
    pub threads: usize,
    pub monitor: Monitor,
}

impl Reader {
    pub fn new(session: &Session) -> Result<Self> {
        let tables = VIEWS.iter().map(|&view| drawn_table(session.whole(), view)).try_collect()?;
        Ok(Self { tables, threads: session.resources.threads, monitor: session.monitor().clone() })
    }

    pub fn table(&self, view: EventView) -> &ScanTable {
        &self.tables[VIEWS.iter().take_while(|it| **it != view).count()]
    }

    /// `add` puts a batch into its piece, and its texts into the trace. `take` gets the pieces in order.
    pub(super) fn read<P: Default + Send>(
        &self,
        (view, columns): (EventView, &[&str]),
        recording: &Arc<Recording>,
        add: impl Fn(&mut P, &mut Trace, &Rows) -> Result<()> + Sync,
        mut take: impl FnMut(Dictionary, P),
    ) -> Result<()> {
        let table = self.table(view);
        let rows = table.estimate_rows(std::slice::from_ref(recording))?;
        let count = rows.div_ceil(PIECE_ROWS) as usize;
        let read = |part: Part, reading: Reading| -> Result<(Trace, P)> {
            let (mut texts, mut piece) = Default::default();
            for batch in table.select(columns, reading, &self.monitor)?.read(recording, part) {
                add(&mut piece, &mut texts, &Rows(batch?))?;
            }
            Ok((texts, piece))
        };
        let parts = (0..count).map(|index| Part { index, count }).collect_vec();
        for at_once in parts.chunks(self.threads) {
            let pieces = parallel::try_map(self.threads, at_once, |&part| {
                match read(part, Reading::Exact) {
                    Err(error) if error.is_misfit() => read(part, Reading::Raw),
                    piece => piece,
                }
            });
            for (texts, piece) in pieces? {
                take((&texts.names, &texts.messages), piece);
            }
        }
        Ok(())
    }
}

/// A batch, in which a cell of the wrong class counts as NULL.
pub(super) struct Rows(RecordBatch);

impl Rows {
    pub fn count(&self) -> usize {
        self.0.num_rows()
    }

    pub fn column(&self, name: &str) -> Result<&ArrayRef> {
        Ok(self.0.column(self.0.schema_ref().index_of(name)?))
    }

    pub fn integers(&self, name: &str) -> Result<impl Fn(usize) -> Option<i64> + use<>> {
        let values: Int64Array = keys_of(self.column(name)?)?;
        Ok(move |row| values.is_valid(row).then(|| values.value(row)))
    }

    pub fn texts<'a>(&'a self, name: &str) -> Result<impl Fn(usize) -> &'a str + use<'a>> {
        let cells = Cells::new(self.column(name)?)?;
        Ok(move |row| cells.get(row).as_text().unwrap_or_default())
    }
}
