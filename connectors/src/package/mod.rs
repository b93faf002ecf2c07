//! Packages: folders whose `index.yaml` lists profiles, which lie in the folder or elsewhere.

mod member;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use member::Member;

use crate::inputs::{self, Input, PACKAGE_INDEX, PACKAGE_VERSION};
use crate::output::Destination;
use crate::store::{self, Store};
use crate::{Error, Result};

/// What happens to the profiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// They stay where they are.
    Link,
    Copy,
    /// Each original is removed once the whole package is on disk.
    Move,
}

/// A package that was written.
#[derive(Debug)]
pub struct Package {
    /// The location of its `index.yaml`.
    pub index: String,
    pub warnings: Vec<String>,
}

/// Makes `folder` a package of the profiles that `words` stand for. Of what the folder holds
/// already, only an index is ever replaced.
pub fn write(
    words: &[String],
    folder: &str,
    placement: Placement,
    store: &Store,
) -> Result<Package> {
    let inputs::Listing { inputs, mut warnings, .. } = inputs::list(words, store)?;
    let members: Vec<Member> =
        inputs.iter().map(|input| Member::open(input, placement, store)).try_collect()?;
    let destination =
        Destination::new(folder, store).protecting(inputs.iter().map(|i| &i.location));
    let (staging, index) = (destination.stage(), destination.location(PACKAGE_INDEX));
    // This also makes the folder, so that its true path can be had.
    let staged_index = staging.path(PACKAGE_INDEX)?;
    let home = true_path(folder);

    let mut entries = Vec::new();
    let mut moved = Vec::new();
    let mut taken = HashSet::from([PACKAGE_INDEX.to_owned()]);
    let repeated: HashSet<&str> =
        members.iter().map(|member| member.name.as_str()).duplicates().collect();
    for member in &members {
        let path = true_path(&member.input.location);
        let is_inside =
            path.as_ref().zip(home.as_ref()).is_some_and(|(path, home)| path.starts_with(home));
        if placement == Placement::Link || is_inside {
            let entry = reference(&member.input, path.as_deref(), home.as_deref())?;
            taken.insert(entry.clone());
            entries.push(entry);
            continue;
        }
        for name in member.names(repeated.contains(member.name.as_str())) {
            if taken.contains(&name) {
                continue;
            }
            let target = destination.location(&name);
            if member.is_free(&target, store) {
                member.stage(&staging, &name, placement)?;
            } else if !member.is_at(&target, home.as_deref(), store)? {
                continue;
            }
            taken.insert(name.clone());
            entries.push(name);
            break;
        }
        moved.extend((placement == Placement::Move).then_some(member));
    }

    let earlier = inputs::list(std::slice::from_ref(&index), store).map(|listing| listing.inputs);
    let listed: HashSet<_> = entries.iter().map(|entry| store::join(folder, entry)).collect();
    let is_dropped = |input: &&Input| !listed.contains(&input.location) && !inputs.contains(input);
    if let Some(dropped) =
        earlier.iter().flatten().find(is_dropped).filter(|_| store.open(&index).is_ok())
    {
        warnings.push(format!(
            "{index} is replaced, and no longer lists {}",
            store::display(&dropped.location)
        ));
    }

    fs::write(staged_index, index_text(&entries)).map_err(|error| Error::io(&index, error))?;
    staging.publish()?;
    moved.into_iter().try_for_each(Member::remove)?;
    Ok(Package { index, warnings })
}

/// `None` for a URL.
fn true_path(location: &str) -> Option<PathBuf> {
    (!store::is_remote(location)).then(|| Path::new(".").join(location).canonicalize().ok())?
}

/// How the index in the folder `home` names an input that stays at `path`.
fn reference(input: &Input, path: Option<&Path>, home: Option<&Path>) -> Result<String> {
    let relative = match (path, home) {
        (None, _) => return Ok(store::display(&input.location).into_owned()),
        (Some(_), None) => {
            let cause = "is a local file, which a remote package can hold only with --consolidate";
            return Err(Error::Invalid(format!("{} {cause}", input.location)));
        }
        (Some(path), Some(home)) => {
            let shared = path.iter().zip(home).take_while(|(a, b)| a == b).count();
            let up = home.iter().skip(shared).map(|_| "..".as_ref());
            up.chain(path.iter().skip(shared)).collect::<PathBuf>()
        }
    };
    match relative.to_str() {
        Some("") => Ok(".".to_owned()),
        Some(text) => Ok(text.to_owned()),
        None => Err(Error::unreadable(&input.location, "its path is not UTF-8")),
    }
}

fn index_text(entries: &[String]) -> String {
    // A JSON string is a YAML string too, whatever it holds.
    let quoted = |entry: &String| match is_plain(entry) {
        true => entry.clone(),
        false => serde_json::Value::from(entry.as_str()).to_string(),
    };
    let files = entries.iter().map(|entry| format!("    - {}\n", quoted(entry))).join("");
    format!(
        "rocprofiler-sdk:\n  rocpd:\n    files:\n{files}    path: .\n    \
         rocpd_package_version: '{PACKAGE_VERSION}'\n"
    )
}

/// Whether YAML is sure to take it for text.
fn is_plain(entry: &str) -> bool {
    entry.ends_with(".db")
        && entry.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._/-".contains(&byte))
}
