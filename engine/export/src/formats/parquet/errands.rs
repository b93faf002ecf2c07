//! Has each recording's files made by its worker.

use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use rocpd_analysis::summary::Selection;
use rocpd_manifest as manifest;
use rocpd_query::{Chore, Errand, ErrandRunner, Error, Monitor, Outcome, Result};
use rocpd_scan::RecordedRows;
use rocpd_sinks::parquet::{Export, Folder, FolderKind, WrittenPart};
use rocpd_sources::source::Part;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::file::{FileWriter, Task};
use super::shares::{ShareRows, scanned};
use crate::read::{Conversion, text_filter};

/// What a worker needs to do its part of an export.
pub const ERRANDS: ErrandRunner = ErrandRunner { name: "parquet", run: write_file };

/// What holds for all files of a relation.
#[derive(Serialize, Deserialize)]
struct Orders {
    folder: Folder,
    keeps_environment: bool,
    /// The column that decides which rows are wanted, if not all are.
    filter: Option<String>,
    categories: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Details {
    position: usize,
    part: Part,
    keeps_rowids: bool,
}

/// The rows of a task, if they are one recording's.
pub fn recorded_rows<'a>(task: &Task<'a>) -> Option<&'a RecordedRows> {
    match &task.relation.shares[task.position].rows {
        ShareRows::Scanned(rows) if task.relation.folder.kind != FolderKind::OtherTable => {
            Some(rows)
        }
        _ => None,
    }
}

/// Every task has [`recorded_rows`].
pub fn send(conversion: &Conversion, export: &Export, tasks: &[Task]) -> Result<Vec<WrittenPart>> {
    let mut chores = HashMap::default();
    let errand = |task: &Task| {
        let (rows, relation) = (recorded_rows(task)?, task.relation);
        let chore = chores.entry(relation.folder.name.clone()).or_insert_with(|| {
            let orders = Orders {
                folder: relation.folder.clone(),
                keeps_environment: conversion.options.keep_environment,
                filter: rows.filter.as_ref().map(|filter| filter.column.to_owned()),
                categories: conversion.options.region_categories.clone(),
            };
            Arc::new(Chore { tables: vec![rows.table.clone()], orders: json!(orders).to_string() })
        });
        let keeps_rowids = relation.keeps_rowids(&relation.shares[task.position]);
        let details = Details { position: task.position, part: task.part, keeps_rowids };
        Some(Errand {
            chore: chore.clone(),
            recording: rows.recording.clone(),
            details: json!(details).to_string(),
            weight: task.cells,
        })
    };
    let errands = tasks.iter().filter_map(errand).collect_vec();
    if errands.is_empty() {
        return Ok(Vec::new());
    }
    let (folder, location) = export.places();
    let done = |number: usize| conversion.progress.advance(errands[number].weight);
    let replies = conversion.session.run_errands(
        (&errands, ERRANDS),
        (folder, &location.to_string()),
        done,
    )?;
    replies.iter().map(|reply| parse(reply)).collect()
}

fn write_file(errand: &Errand, place: &Path) -> Result<Outcome> {
    let Orders { folder, keeps_environment, filter, categories } = parse(&errand.chore.orders)?;
    let Details { position, part, keeps_rowids } = parse(&errand.details)?;
    let rows = RecordedRows {
        filter: filter.map(|column| text_filter(&column, &Selection::new(&categories))),
        ..RecordedRows::new(errand.chore.tables[0].clone(), &errand.recording, &Monitor::default())
    };
    let (export, name) = (&Export::loose_parts(place), (position, part.index));
    let writer = FileWriter { export, folder: &folder, keeps_environment, progress: &drop };
    let written = writer.write(name, |it| scanned(&rows, &folder, keeps_rowids, part, it))?;
    let data = (written.file.rows > 0).then(|| manifest::file_path(&folder.name, name));
    let misfits = written.file.has_misfits.then(|| manifest::misfits_path(&folder.name, name));
    Ok(Outcome {
        files: data.into_iter().chain(misfits).collect(),
        reply: json!(written).to_string(),
    })
}

fn parse<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json)
        .map_err(|error| Error::Failed(format!("a worker and its client disagree: {error}")))
}
