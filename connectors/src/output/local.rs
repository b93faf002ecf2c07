//! Publishing on a local file system, by renaming.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::{Duration, Instant};

use super::scratch::{self, EARLIER};
use super::{Action, Change, files_of};
use crate::{Error, Result};

/// Another command's publication takes milliseconds. A lock that lasts is somebody else's.
const MAX_LOCK_WAIT: Duration = Duration::from_secs(5);

pub(super) fn parent(location: &str) -> &Path {
    let parent = Path::new(location).parent().filter(|parent| !parent.as_os_str().is_empty());
    parent.unwrap_or(Path::new("."))
}

/// A file replaces only a file, and a folder only a folder.
pub(super) fn check_replaceable(location: &str, action: Action) -> Result<()> {
    let cause = match fs::metadata(location) {
        Ok(there) if action == Action::PutFolder && !there.is_dir() => "is not a folder",
        Ok(there) if action != Action::PutFolder && !there.is_file() => "is not a regular file",
        _ => return Ok(()),
    };
    Err(Error::Invalid(format!("{location}: exists and {cause}, so it is not replaced")))
}

pub(super) fn publish(changes: &[Change], is_durable: bool) -> Result<()> {
    let Some(first) = changes.first() else { return Ok(()) };
    for change in changes.iter().filter(|change| change.action != Action::Remove) {
        if !is_durable && is_on_local_disk(&change.staged) {
            continue;
        }
        // Network file systems report a full disk only now.
        let flush = |file: &Path| File::open(file)?.sync_data();
        files_of(&change.staged)
            .and_then(|files| files.iter().try_for_each(|file| flush(file)))
            .map_err(|error| Error::io(&change.location, error))?;
    }
    let _other_commands_wait = lock(parent(&first.location));
    let _signals_wait = scratch::hold_discarding();
    for (done, change) in changes.iter().enumerate() {
        let applied = check_replaceable(&change.location, change.action)
            .and_then(|()| apply(change).map_err(|error| Error::io(&change.location, error)));
        if applied.is_err() {
            restore(change);
            changes[..done].iter().rev().for_each(undo);
            return applied;
        }
    }
    for change in changes {
        // Under this name it goes away with the scratch folder.
        fs::rename(change.staged.with_extension(EARLIER), change.staged.with_extension("old")).ok();
    }
    Ok(())
}

/// Whether the file system is one of those that refuse a write at once when they are full.
#[cfg(target_os = "linux")]
fn is_on_local_disk(path: &Path) -> bool {
    use std::os::fd::AsRawFd;
    let Ok(file) = File::open(path) else { return false };
    // SAFETY: all zeros is a valid `statfs`, and the call only fills it in for an open file.
    let kind = unsafe {
        let mut system: libc::statfs = std::mem::zeroed();
        (libc::fstatfs(file.as_raw_fd(), &mut system) == 0).then_some(system.f_type as u32)
    };
    let local = [
        libc::EXT4_SUPER_MAGIC,
        libc::XFS_SUPER_MAGIC,
        libc::BTRFS_SUPER_MAGIC,
        libc::TMPFS_MAGIC,
        libc::OVERLAYFS_SUPER_MAGIC,
    ];
    local.into_iter().any(|magic| Some(magic as u32) == kind)
}

#[cfg(not(target_os = "linux"))]
fn is_on_local_disk(_path: &Path) -> bool {
    false
}

/// Keeps two commands from interleaving their outputs, where the file system has locks.
fn lock(folder: &Path) -> Option<File> {
    let (folder, start) = (File::open(folder).ok()?, Instant::now());
    while matches!(folder.try_lock(), Err(fs::TryLockError::WouldBlock))
        && start.elapsed() < MAX_LOCK_WAIT
    {
        std::thread::sleep(Duration::from_millis(5));
    }
    Some(folder)
}

fn apply(change: &Change) -> io::Result<()> {
    let (target, earlier) = (&change.location, change.staged.with_extension(EARLIER));
    if change.action == Action::PutFile
        && let Ok(there) = fs::metadata(target)
    {
        // A report that its owner made private stays private.
        fs::set_permissions(&change.staged, there.permissions()).ok();
    }
    // With a second link to it, the earlier file is replaced in one step.
    if change.action != Action::PutFile || fs::hard_link(target, &earlier).is_err() {
        match fs::rename(target, &earlier) {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    if change.action == Action::Remove { Ok(()) } else { fs::rename(&change.staged, target) }
}

fn undo(change: &Change) {
    if change.action != Action::Remove {
        fs::rename(&change.location, &change.staged).ok();
    }
    restore(change);
}

fn restore(change: &Change) {
    let earlier = change.staged.with_extension(EARLIER);
    // Renaming one link of a file onto another succeeds, and leaves both.
    if fs::rename(&earlier, &change.location).is_ok() {
        fs::remove_file(earlier).ok();
    }
}
