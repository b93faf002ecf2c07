//! The view `kernel_counters`, turned so that each counter is a column.

use std::collections::BTreeMap;

use itertools::Itertools;
use rocpd_query::table::Columns;
use rocpd_query::{Answer, Computation, ComputedColumn, ComputedTable, Result, Session};

use crate::rows;

pub(crate) const PIVOTS: Computation = Computation {
    tables: &[
        ComputedTable::new(
            "counters",
            "Each kernel's counters, as the mean for one dispatch. The passes of a program are joined.",
            KEYS,
        )
        .with_more_columns(),
        ComputedTable::new(
            "counter_totals",
            "Each kernel's counters, summed over all dispatches and scaled up from those that were read. Percentages are left out.",
            KEYS,
        )
        .with_more_columns(),
    ],
    compute,
};

const KEYS: &[ComputedColumn] = &[
    ComputedColumn::text("name", "The kernel."),
    ComputedColumn::integer(
        "dispatches",
        "Its runs. Then comes `run`, if the inputs hold several programs, and each counter.",
    ),
];

struct Cell {
    run: i64,
    kernel: String,
    dispatches: i64,
    counter: String,
    mean: Option<f64>,
    adds_up: bool,
    total: Option<f64>,
}

fn compute(session: &Session) -> Result<Vec<Answer>> {
    let sql =
        "SELECT name, dispatches, counter_name, mean, adds_up, total, run FROM kernel_counters";
    let cells = rows::read(session, sql, |row| {
        Ok(Cell {
            kernel: row.text(0).unwrap_or_default().to_owned(),
            dispatches: row.integer(1)?,
            counter: row.text(2).unwrap_or_default().to_owned(),
            mean: row.number(3),
            adds_up: row.number(4) == Some(1.0),
            total: row.number(5),
            run: row.integer(6)?,
        })
    })?;
    let is_same = |one: &Cell, other: &Cell| one.run == other.run && one.kernel == other.kernel;
    let kernels = cells.chunk_by(is_same).collect_vec();
    Ok(vec![
        pivot(&kernels, |cell| Some(cell.mean))?,
        pivot(&kernels, |cell| cell.adds_up.then_some(cell.total))?,
    ])
}

/// `value` gives nothing for a counter that is to have no column. Without columns there are no rows.
fn pivot(kernels: &[&[Cell]], value: fn(&Cell) -> Option<Option<f64>>) -> Result<Answer> {
    let mut counters: BTreeMap<&str, Vec<Option<f64>>> = BTreeMap::new();
    for (row, cells) in kernels.iter().enumerate() {
        for (counter, value) in cells.iter().filter_map(|cell| Some((&cell.counter, value(cell)?)))
        {
            counters.entry(counter).or_insert_with(|| vec![None; kernels.len()])[row] = value;
        }
    }
    let keys = || kernels.iter().filter(|_| !counters.is_empty()).map(|cells| &cells[0]);
    let mut columns = Columns::default()
        .text("name", keys().map(|key| key.kernel.as_str()))
        .integers("dispatches", keys().map(|key| key.dispatches));
    if !keys().map(|key| key.run).all_equal() {
        columns = columns.integers("run", keys().map(|key| key.run));
    }
    counters.into_iter().fold(columns, |all, (name, values)| all.reals(name, values)).finish()
}
