//! Writes the files of a plan, and then their manifest.

use std::collections::BTreeMap;

use rocpd_manifest::GROUP_ROWS;
use rocpd_query::Result;
use rocpd_sinks::parquet::{Export, WrittenPart};
use rocpd_sources::source::Part;
use rocpd_store::parallel;

use super::errands;
use super::file::{FileWriter, Task};
use super::listing::{Files, describe};
use super::plan::Plan;
use super::shares::ShareRows;
use crate::read::Conversion;

const FILE_ROWS: u64 = 8 * GROUP_ROWS;

/// Of the memory limit, what is set aside for each file that is being written.
const FILE_BYTES: u64 = 64 << 20;

/// The same, for each file whose rows come from queries. Each of those uses all cores already.
const QUERY_BYTES: u64 = 512 << 20;
const MOST_QUERIES: u64 = 4;

pub fn write(conversion: &Conversion, plan: &Plan) -> Result<()> {
    let export = Export::create(conversion.output)?;
    let written = || plan.relations.iter().filter(|relation| !relation.is_left_out);
    let memory = conversion.budget.memory_bytes;
    let queries_at_once = (memory / QUERY_BYTES).clamp(1, MOST_QUERIES);
    let mut tasks = Vec::new();
    for relation in written() {
        for (position, share) in relation.shares.iter().enumerate() {
            let rows = share.estimate_rows()?;
            let count = match share.rows {
                _ if relation.keeps_rowids(share) => rows.min(1),
                ShareRows::Chunks(..) => rows.div_ceil(FILE_ROWS).min(queries_at_once),
                _ => rows.div_ceil(FILE_ROWS),
            } as usize;
            let cells = rows * relation.folder.columns.len() as u64;
            conversion.progress.expect(cells);
            tasks.extend((0..count).map(|index| Task {
                relation,
                position,
                part: Part { index, count },
                cells: cells / count as u64,
            }));
        }
    }
    let is_sent =
        |task: &Task| conversion.session.has_workers() && errands::recorded_rows(task).is_some();
    let (sent, own): (Vec<_>, Vec<_>) = tasks.into_iter().partition(is_sent);
    let mut parts = errands::send(conversion, &export, &sent)?;
    let threads = conversion.budget.threads.min((memory / FILE_BYTES).max(1) as usize);
    parts.extend(parallel::try_map(threads, &own, |task| write_file(conversion, &export, task))?);

    let (mut files, mut lost) = (Files::new(), BTreeMap::<&str, u64>::new());
    for (task, part) in sent.iter().chain(&own).zip(parts).filter(|(_, part)| part.file.rows > 0) {
        let name = task.relation.folder.name.as_str();
        *lost.entry(name).or_default() += part.lost_cells;
        files.entry((name, task.position)).or_default().push(part);
    }
    for relation in written().filter(|relation| !lost.contains_key(relation.folder.name.as_str())) {
        export.write_empty(&relation.folder)?;
    }
    export.finish(&describe(conversion.session, plan, files)?)?;
    for (relation, cells) in lost.into_iter().filter(|(_, cells)| *cells > 0) {
        conversion.session.monitor().notice(&format!(
            "`{relation}`: {cells} of its cells are not of their column's type. \
             Other Parquet readers will see NULL there"
        ));
    }
    Ok(())
}

fn write_file(conversion: &Conversion, export: &Export, task: &Task) -> Result<WrittenPart> {
    let Task { relation, position, part, .. } = *task;
    let writer = FileWriter {
        export,
        folder: &relation.folder,
        keeps_environment: conversion.options.keep_environment,
        progress: &|cells| conversion.progress.advance(cells),
    };
    let share = &relation.shares[position];
    writer.write((position, part.index), |it| relation.read(conversion.session, share, part, it))
}
