//! Outputs that appear whole or not at all.
//!
//! Files and folders are written in a hidden folder beside their final place, and moved there when
//! all of them are complete. Until then, what was there before is untouched.

mod local;
mod s3;
mod scratch;

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
pub use scratch::discard_all;

use self::scratch::Scratch;
use crate::store::{self, Store};
use crate::{Error, Result};

/// A folder for outputs, local or on S3. It is made when the first one is staged.
#[derive(Clone, Debug)]
pub struct Destination {
    folder: String,
    store: Store,
    inputs: Arc<Vec<PathBuf>>,
}

impl Destination {
    pub fn new(folder: &str, store: &Store) -> Self {
        Self { folder: folder.to_owned(), store: store.clone(), inputs: Arc::default() }
    }

    /// Refuses every output that would replace one of these inputs, or a part of one.
    pub fn protecting(mut self, inputs: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let names = inputs.into_iter().flat_map(|input| true_names(input.as_ref()));
        Arc::make_mut(&mut self.inputs).extend(names);
        self
    }

    /// Where the output called `name` ends up. The name may include folders.
    pub fn location(&self, name: &str) -> String {
        store::join(&self.folder, name)
    }

    /// Begins a set of outputs that are published together.
    pub fn stage(&self) -> Staging {
        Staging { destination: self.clone(), state: Mutex::default() }
    }

    /// Stages and publishes one file, and returns its location.
    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<String> {
        let (staging, location) = (self.stage(), self.location(name));
        let path = staging.path(name)?;
        fs::write(path, bytes).map_err(|error| Error::io(&location, error))?;
        staging.publish()?;
        Ok(location)
    }

    fn check_spares_inputs(&self, location: &str) -> Result<()> {
        let exists = store::is_remote(location) || Path::new(location).exists();
        for target in true_names(location).iter().filter(|_| exists) {
            let overlaps =
                |input: &&PathBuf| input.starts_with(target) || target.starts_with(input);
            if let Some(input) = self.inputs.iter().find(overlaps) {
                return Err(Error::Invalid(format!(
                    "{location}: this output would replace the input {}; \
                     choose another name or folder",
                    input.display()
                )));
            }
        }
        Ok(())
    }
}

/// The names of a location with its links resolved: all but the last, and all of them.
fn true_names(location: &str) -> Vec<PathBuf> {
    if store::is_remote(location) {
        return vec![store::join(&store::display(location), "").into()];
    }
    let (folder, name) = store::split(location);
    let link = Path::new(".").join(folder).canonicalize().map(|folder| folder.join(name));
    link.into_iter().filter(|_| name != "..").chain(fs::canonicalize(location)).collect()
}

/// Outputs that are being written. Dropping it discards them.
pub struct Staging {
    destination: Destination,
    state: Mutex<Staged>,
}

#[derive(Default)]
struct Staged {
    changes: Vec<Change>,
    scratches: Vec<Scratch>,
}

struct Change {
    location: String,
    /// Where the new content is, in a scratch folder.
    staged: PathBuf,
    action: Action,
}

#[derive(Clone, Copy, PartialEq)]
enum Action {
    PutFile,
    PutFolder,
    Remove,
}

impl Staging {
    /// Where the output called `name` ends up.
    pub fn location(&self, name: &str) -> String {
        self.destination.location(name)
    }

    /// A new, unbuffered file.
    pub fn file(&self, name: &str) -> Result<StagedFile> {
        let location = self.destination.location(name);
        let file = File::create_new(self.path(name)?).map_err(|e| Error::io(&location, e))?;
        Ok(StagedFile { file, location })
    }

    /// A free local path, for a writer that makes its own file.
    pub fn path(&self, name: &str) -> Result<PathBuf> {
        self.add(name, Action::PutFile)
    }

    /// An empty local folder, which replaces the earlier folder and all that is in it.
    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        let path = self.add(name, Action::PutFolder)?;
        fs::create_dir(&path).map_err(|error| Error::io(self.destination.location(name), error))?;
        Ok(path)
    }

    /// Has a file of an earlier output removed at publication, if it exists.
    pub fn remove(&self, name: &str) -> Result<()> {
        self.add(name, Action::Remove).map(drop)
    }

    /// Puts all outputs in place, or none. Returns their locations in the order of staging.
    pub fn publish(self) -> Result<Vec<String>> {
        self.put_in_place(true)
    }

    /// Like [`Staging::publish`], for large outputs that can be made again. It does not wait for a
    /// local disk, so they may not survive a loss of power in the next seconds.
    pub fn publish_unflushed(self) -> Result<Vec<String>> {
        self.put_in_place(false)
    }

    fn put_in_place(self, is_durable: bool) -> Result<Vec<String>> {
        let Staged { changes, scratches: _kept_until_done } = self.state.into_inner();
        match store::is_remote(&self.destination.folder) {
            true => s3::publish(self.destination.store.remote(), &changes)?,
            false => local::publish(&changes, is_durable)?,
        }
        let written = changes.into_iter().filter(|change| change.action != Action::Remove);
        Ok(written.map(|change| change.location).collect())
    }

    fn add(&self, name: &str, action: Action) -> Result<PathBuf> {
        let location = self.destination.location(name);
        let refuse = |cause| Err(Error::Invalid(format!("{}: {cause}", store::display(&location))));
        if matches!(store::split(name).1, "" | "." | "..") {
            return refuse("an output needs a name of its own");
        }
        let parent = if store::is_remote(&self.destination.folder) {
            self.destination.store.remote().check_writable(&location)?;
            std::env::temp_dir()
        } else {
            // Only now can a name such as `new/../input.db` be seen for what it is.
            let parent = local::parent(&location);
            fs::create_dir_all(parent).map_err(|error| Error::io(parent.display(), error))?;
            local::check_replaceable(&location, action)?;
            parent.to_owned()
        };
        self.destination.check_spares_inputs(&location)?;
        let state = &mut *self.state.lock();
        if state.changes.iter().any(|change| change.location == location) {
            return refuse("two outputs have this name");
        }
        let scratch = match state.scratches.iter().position(|scratch| scratch.is_in(&parent)) {
            Some(position) => position,
            None => {
                let made = Scratch::new(&parent).map_err(|e| Error::io(parent.display(), e));
                state.scratches.push(made?);
                state.scratches.len() - 1
            }
        };
        let staged = state.scratches[scratch].path().join(state.changes.len().to_string());
        state.changes.push(Change { location, staged: staged.clone(), action });
        Ok(staged)
    }
}

/// A file that is being written. Its errors name the place where it was to end up.
#[derive(Debug)]
pub struct StagedFile {
    file: File,
    location: String,
}

impl StagedFile {
    pub fn location(&self) -> &str {
        &self.location
    }

    fn named(&self, error: io::Error) -> io::Error {
        io::Error::new(error.kind(), Error::io(&self.location, error))
    }
}

impl Write for StagedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).map_err(|error| self.named(error))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for StagedFile {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.file.seek(position).map_err(|error| self.named(error))
    }
}

/// The files in a staged folder, or the staged file itself.
fn files_of(staged: &Path) -> io::Result<Vec<PathBuf>> {
    if !fs::symlink_metadata(staged)?.is_dir() {
        return Ok(vec![staged.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(staged)? {
        files.extend(files_of(&entry?.path())?);
    }
    Ok(files)
}
