//! The manifest of an export, from its plan and the files that were written.

use std::collections::BTreeMap;

use itertools::Itertools;
use rocpd_manifest::{self as manifest, Manifest, RecordingEntry, TableEntry, ViewEntry};
use rocpd_query::{Result, Session};
use rocpd_scan::Recording;
use rocpd_sinks::parquet::{FolderKind, WrittenPart};

use super::plan::Plan;
use super::shares::{Relation, ShareRows};

/// By the name of the relation and the position of the share.
pub type Files<'a> = BTreeMap<(&'a str, usize), Vec<WrittenPart>>;

pub fn describe<'a>(session: &Session, plan: &'a Plan, mut files: Files<'a>) -> Result<Manifest> {
    let entry = |recording: &Recording| RecordingEntry {
        guid: recording.guid.clone(),
        suffix: recording.suffix().to_owned(),
        tables: BTreeMap::new(),
        views: BTreeMap::new(),
    };
    let warnings = session.catalog.sources().into_iter().flat_map(|source| source.warnings());
    let mut manifest = Manifest {
        format: manifest::FORMAT.to_owned(),
        format_version: manifest::FORMAT_VERSION,
        written_by: concat!("rocpd-sql ", env!("CARGO_PKG_VERSION")).to_owned(),
        recordings: session.catalog.recordings().iter().map(|it| entry(it)).collect_vec(),
        stored_views: plan.stored_views.clone(),
        warnings: warnings.map(|warning| (warning.code.to_owned(), warning.message)).collect(),
        ..Manifest::default()
    };
    for Relation { folder, shares, is_left_out } in &plan.relations {
        for (position, share) in
            shares.iter().enumerate().filter(|_| folder.kind != FolderKind::View)
        {
            let columns = share.recording.as_ref().map_or(&folder.columns, |(_, columns)| columns);
            let layout = manifest.layout_of(columns);
            let tables = match share.recording {
                Some((recording, _)) => &mut manifest.recordings[recording].tables,
                None => &mut manifest.other_tables,
            };
            let is_lacking = *is_left_out && share.estimate_rows()? > 0;
            let entry = TableEntry { layout, files: Some(Vec::new()) };
            match &mut tables.entry(folder.name.clone()).or_insert(entry).files {
                listed if is_lacking => *listed = None,
                Some(listed) => {
                    let parts = files.remove(&(folder.name.as_str(), position));
                    listed.extend(parts.into_iter().flatten().map(|part| part.file));
                }
                None => {}
            }
        }
    }
    if plan.relations.iter().all(|relation| !relation.is_left_out) {
        plan.relations.iter().for_each(|relation| list_view(&mut manifest, relation, &mut files));
    }
    Ok(manifest)
}

/// Lists the files of a view for the recordings in which they can stand in for its look-ups.
fn list_view<'a>(manifest: &mut Manifest, relation: &'a Relation, files: &mut Files<'a>) {
    for (position, share) in relation.shares.iter().enumerate() {
        let ShareRows::Scanned(rows) = &share.rows else { continue };
        let (shape, name) = (rows.table.shape(), relation.folder.name.as_str());
        let Some((definition, parts)) = shape.definition.zip(files.remove(&(name, position)))
        else {
            continue;
        };
        let base = manifest.recordings[rows.recording.ordinal].tables.get(&shape.steps[0].table);
        let base = base.into_iter().flat_map(|table| table.files.iter().flatten());
        let has_same_rows = base.map(|file| file.rows).eq(parts.iter().map(|it| it.file.rows));
        let is_whole = rows.filter.is_none() && rows.recording.window.is_none();
        if has_same_rows && is_whole && parts.iter().all(|part| part.is_exact) {
            let files = Some(parts.into_iter().map(|part| part.file).collect());
            let table = TableEntry { layout: manifest.layout_of(&relation.folder.columns), files };
            let views = &mut manifest.recordings[rows.recording.ordinal].views;
            views.insert(name.to_owned(), ViewEntry { definition, table });
        }
    }
}
