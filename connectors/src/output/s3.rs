//! Publishing on S3: send everything, then let it appear.

use std::collections::HashSet;

use super::{Action, Change, files_of, scratch};
use crate::inputs::is_marker;
use crate::parallel::{self, REQUESTS_AT_ONCE};
use crate::store::{self, Remote, Upload};
use crate::{Error, Result};

pub(super) fn publish(remote: &Remote, changes: &[Change]) -> Result<()> {
    let (mut files, mut earlier) = (Vec::new(), Vec::new());
    for Change { location, staged, action } in changes {
        match action {
            Action::Remove => {
                earlier.push(location.clone());
                continue;
            }
            Action::PutFolder => earlier.extend(remote.objects_below(location)?),
            Action::PutFile => {}
        }
        for file in files_of(staged).map_err(|error| Error::io(location, error))? {
            let name = file.strip_prefix(staged).unwrap_or(&file).to_string_lossy();
            files.push((store::join(location, &name), file));
        }
    }
    let uploads: Vec<(bool, Upload)> =
        parallel::try_map(REQUESTS_AT_ONCE, &files, |(to, file)| {
            remote.upload(file, to).map(|upload| (marks(to), upload))
        })?;
    let (markers, others): (Vec<_>, Vec<_>) = uploads.into_iter().partition(|(marks, _)| *marks);
    let replaced: HashSet<&String> = files.iter().map(|(location, _)| location).collect();

    // A folder is a profile only while it has its marker, so nobody reads a mixture.
    let _signals_wait = scratch::hold_discarding();
    earlier.iter().filter(|at| marks(at)).try_for_each(|marker| remote.delete(marker))?;
    others.into_iter().try_for_each(|(_, upload)| upload.complete())?;
    earlier.iter().filter(|at| !replaced.contains(at)).try_for_each(|at| remote.delete(at))?;
    markers.into_iter().try_for_each(|(_, upload)| upload.complete())
}

fn marks(location: &str) -> bool {
    is_marker(store::split(location).1)
}
