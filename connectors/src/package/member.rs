//! One profile of a package, and the files that it consists of.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use rocpd_schema::collected::{MANIFEST, stream_name};
use rocpd_schema::tables;

use super::{Placement, true_path};
use crate::inputs::{Input, Kind};
use crate::output::Staging;
use crate::store::{self, Object, Reader, Store};
use crate::{Error, Result};

/// Beside a database, these hold a part of its content.
const JOURNALS: [&str; 2] = ["-wal", "-journal"];
const CHUNK_BYTES: u64 = 4 << 20;
const MAX_FOLDER_DEPTH: usize = 8;

pub(super) struct Member {
    pub(super) input: Input,
    /// The name of its file or folder.
    pub(super) name: String,
    parent_name: String,
    /// Each with what follows the profile's own location in its path: nothing, `-wal` or `/file`.
    files: Vec<(String, Arc<dyn Object>)>,
}

impl Member {
    /// Fails unless the input is a profile that can be placed so.
    pub(super) fn open(input: &Input, placement: Placement, store: &Store) -> Result<Self> {
        let source = crate::open(input, store)?;
        let refuse =
            |cause| Err(Error::Invalid(format!("{} {cause}; use --copy", source.location())));
        if placement == Placement::Move && store::is_remote(&input.location) {
            return refuse("is remote, and is not moved");
        }
        let is_unfinished = || source.warnings().iter().any(|warning| warning.code == "unfinished");
        if placement == Placement::Move && input.kind == Kind::Collected && is_unfinished() {
            return refuse("may still be being recorded, and is not moved");
        }

        let mut files = Vec::new();
        match (placement, input.kind) {
            (Placement::Link, _) => {}
            (_, Kind::Database) => {
                let database = store.open(&input.location)?;
                for ending in JOURNALS {
                    files.extend(
                        database.sibling(ending)?.map(|journal| (ending.to_owned(), journal)),
                    );
                }
                files.push((String::new(), database));
            }
            (_, kind) => {
                let mut paths = paths_below(&input.location, "", store, 0)?;
                if kind == Kind::Collected {
                    // In a reader's order, so that the copy of a growing folder has no dangling id.
                    let order = tables::all()
                        .map(|table| stream_name(table.name))
                        .chain([MANIFEST.to_owned()])
                        .collect_vec();
                    paths.sort_by_key(|path| {
                        std::cmp::Reverse(order.iter().position(|name| *name == path[1..]))
                    });
                }
                for path in paths {
                    let object = store.open(&store::join(&input.location, &path[1..]))?;
                    files.push((path, object));
                }
            }
        }

        let shown = std::path::absolute(source.location()).unwrap_or_default();
        let shown = if input.kind == Kind::Database {
            shown
        } else {
            true_path(&input.location).unwrap_or(shown)
        };
        let name_of = |path: Option<&Path>| {
            path.and_then(Path::file_name)
                .map_or("profile".into(), |name| name.to_string_lossy().into_owned())
        };
        Ok(Self {
            input: input.clone(),
            name: name_of(Some(&shown)),
            parent_name: name_of(shown.parent()),
            files,
        })
    }

    /// Names for it in a package, best first. The folder that it comes from is usually its host's.
    pub(super) fn names(&self, is_repeated: bool) -> impl Iterator<Item = String> {
        let (parent, name) = (self.parent_name.trim_start_matches('.'), &self.name);
        let own = (!is_repeated).then(|| name.clone());
        let numbered = (2..).map(move |number| format!("{parent}-{number}_{name}"));
        own.into_iter().chain([format!("{parent}_{name}")]).chain(numbered)
    }

    /// A stray journal counts too: SQLite would apply it to the newcomer.
    pub(super) fn is_free(&self, target: &str, store: &Store) -> bool {
        let exists = |location: String| match store::is_remote(&location) {
            true => store.open(&location).is_ok() || store.list(&location).is_ok(),
            false => Path::new(&location).symlink_metadata().is_ok(),
        };
        ![""].iter().chain(&JOURNALS).any(|ending| exists(format!("{target}{ending}")))
    }

    /// Whether `target` is a true copy already, as it is when a command is repeated.
    pub(super) fn is_at(&self, target: &str, home: Option<&Path>, store: &Store) -> Result<bool> {
        let is_stray = |ending: &&str| {
            self.files.iter().all(|(own, _)| own != ending)
                && store.open(&format!("{target}{ending}")).is_ok()
        };
        if JOURNALS.iter().any(is_stray) {
            return Ok(false);
        }
        for (ending, original) in &self.files {
            let Ok(copy) = store.open(&format!("{target}{ending}")) else { return Ok(false) };
            // A link to the original would not outlive a move.
            let is_link =
                copy.local_path().zip(home).is_some_and(|(path, home)| !path.starts_with(home));
            if is_link || copy.size() != original.size() {
                return Ok(false);
            }
            let (ours, theirs) = (self.reader(original)?, copy.reader()?);
            for (ours, theirs) in chunks(&*ours, copy.size()).zip(chunks(&*theirs, copy.size())) {
                if ours? != theirs? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    pub(super) fn stage(&self, staging: &Staging, name: &str, placement: Placement) -> Result<()> {
        let folder =
            (self.input.kind != Kind::Database).then(|| staging.folder(name)).transpose()?;
        for (ending, object) in &self.files {
            let failed = |error| Error::io(staging.location(&format!("{name}{ending}")), error);
            let path = match &folder {
                Some(folder) => folder.join(&ending[1..]),
                None => staging.path(&format!("{name}{ending}"))?,
            };
            path.parent().map_or(Ok(()), fs::create_dir_all).map_err(failed)?;
            // On one file system, a move takes no time and no room.
            let linkable = object.local_path().filter(|_| placement == Placement::Move);
            if linkable.is_some_and(|original| fs::hard_link(original, &path).is_ok()) {
                continue;
            }
            let (reader, mut copy) =
                (self.reader(object)?, File::create_new(&path).map_err(failed)?);
            // A profile can hold secrets, so a private one stays private.
            if let Some(Ok(original)) = object.local_path().map(fs::metadata) {
                copy.set_permissions(original.permissions()).map_err(failed)?;
            }
            chunks(&*reader, object.size())
                .try_for_each(|chunk| copy.write_all(&chunk?).map_err(failed))?;
            reader.check_unchanged()?;
        }
        Ok(())
    }

    /// Removes the files that were copied, unless one has changed since. Of an input that is a
    /// symbolic link, only the link goes.
    pub(super) fn remove(&self) -> Result<()> {
        let location = self.input.location.trim_end_matches('/');
        let failed = |error| {
            Error::Invalid(format!("{location} is in the package, but the original stays: {error}"))
        };
        self.files.iter().try_for_each(|(_, object)| object.reader().map(drop)).map_err(failed)?;
        let unlink =
            |path: &str| fs::remove_file(path).map_err(|error| failed(Error::io(path, error)));
        if Path::new(location).is_symlink() {
            return unlink(location);
        }
        // The database goes first: without its log, it would read as another.
        for (ending, _) in self.files.iter().rev() {
            unlink(&format!("{location}{ending}"))?;
            // These fail while the folder holds anything.
            let folders = Path::new(ending).ancestors().skip(1);
            folders
                .for_each(|folder| drop(fs::remove_dir(format!("{location}{}", folder.display()))));
        }
        let _ =
            (self.input.kind == Kind::Database).then(|| fs::remove_file(format!("{location}-shm")));
        Ok(())
    }

    fn reader(&self, object: &Arc<dyn Object>) -> Result<Box<dyn Reader>> {
        if self.input.kind == Kind::Collected { object.prefix_reader() } else { object.reader() }
    }
}

/// The files below `folder` + `below`, each as a path that starts with `/`.
fn paths_below(folder: &str, below: &str, store: &Store, depth: usize) -> Result<Vec<String>> {
    if depth > MAX_FOLDER_DEPTH {
        return Err(Error::unreadable(
            folder,
            format!("more than {MAX_FOLDER_DEPTH} folders deep"),
        ));
    }
    let mut paths = Vec::new();
    let here = format!("{}{below}", folder.trim_end_matches('/'));
    for entry in store.list(&here)?.into_iter().filter(|entry| !entry.name.starts_with('.')) {
        let path = format!("{below}/{}", entry.name);
        match entry.is_folder {
            // What a link leads to is not the profile's, to copy or to remove.
            true if Path::new(&here).join(&entry.name).is_symlink() => {}
            true => paths.extend(paths_below(folder, &path, store, depth + 1)?),
            false => paths.push(path),
        }
    }
    Ok(paths)
}

fn chunks(reader: &dyn Reader, size: u64) -> impl Iterator<Item = Result<Vec<u8>>> {
    reader.prefetch(std::slice::from_ref(&(0..size)));
    (0..size).step_by(CHUNK_BYTES as usize).map(move |offset| {
        let mut chunk = vec![0; CHUNK_BYTES.min(size - offset) as usize];
        reader.read_at(offset, &mut chunk).map(|()| chunk)
    })
}
