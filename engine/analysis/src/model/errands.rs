//! Has the excerpt of a process made by its worker.

use std::fmt::Display;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use rocpd_query::{Chore, Errand, ErrandRunner, Error, Monitor, Outcome, Result, Session};
use rocpd_scan::Recording;
use serde_json::json;
use tempfile::TempDir;

use super::draft::Member;
use super::excerpt::{Brief, Excerpt, Reader};

/// What a worker needs to do its part of a diagnosis.
pub const ERRANDS: ErrandRunner = ErrandRunner { name: "excerpt", run };

/// The excerpts that workers have made, each in a file.
pub(super) struct Delivered(Option<TempDir>);

impl Delivered {
    pub fn of(session: &Session, reader: &Reader, members: &[Member]) -> Result<Self> {
        if !session.has_workers() {
            return Ok(Self(None));
        }
        let chore = Arc::new(Chore { tables: reader.tables.clone(), orders: String::new() });
        let errand = |member: &Member| {
            let (recording, brief) = sent(member)?;
            let details = json!((brief, member.wants_calls)).to_string();
            let (recording, weight) = (recording.clone(), recording.size());
            Some(Errand { chore: chore.clone(), recording, details, weight })
        };
        let errands: Vec<_> = members.iter().filter_map(errand).collect();
        let folder = tempfile::tempdir().map_err(Error::temporary_file)?;
        if !errands.is_empty() {
            let shown = folder.path().display().to_string();
            session.run_errands((&errands, ERRANDS), (folder.path(), &shown), drop)?;
        }
        Ok(Self(Some(folder)))
    }

    /// `None` if no worker was asked for it.
    pub fn take(&self, member: &Member) -> Result<Option<Excerpt>> {
        let Some((folder, (recording, _))) = self.0.as_ref().zip(sent(member)) else {
            return Ok(None);
        };
        let bytes = fs::read(folder.path().join(file_name(recording)));
        postcard::from_bytes(&bytes.map_err(Error::temporary_file)?).map(Some).map_err(disagreement)
    }
}

/// An errand is for one recording, which a worker can open without parsing it anew.
fn sent(member: &Member) -> Option<&(Arc<Recording>, Brief)> {
    match &member.recordings[..] {
        [only] if !only.0.source.is_parsed() => Some(only),
        _ => None,
    }
}

fn run(errand: &Errand, folder: &Path) -> Result<Outcome> {
    let (brief, wants_calls) = serde_json::from_str(&errand.details).map_err(disagreement)?;
    let tables = errand.chore.tables.clone();
    let reader = Reader { tables, threads: 1, monitor: Monitor::default() };
    let excerpt = Excerpt::read(&reader, &[(errand.recording.clone(), brief)], wants_calls)?;
    let (name, bytes) = (file_name(&errand.recording), postcard::to_extend(&excerpt, Vec::new()));
    fs::write(folder.join(&name), bytes.map_err(disagreement)?).map_err(Error::temporary_file)?;
    Ok(Outcome { files: vec![name], reply: String::new() })
}

fn file_name(recording: &Recording) -> String {
    recording.ordinal.to_string()
}

fn disagreement(error: impl Display) -> Error {
    Error::Failed(format!("a worker and its client disagree: {error}"))
}
