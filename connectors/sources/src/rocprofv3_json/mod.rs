//! The `results.json` of `rocprofv3`, and that of `rocpd convert`.
//!
//! Each element of its one array is a `process`. That has a `description`, and then lists of
//! `records`, which are taken one at a time.

mod description;
mod process;
mod records;

use std::sync::Arc;

use rocpd_store::{Error, Object, Result};

use self::process::Process;
use crate::format::{Candidate, Format, Input, Role, Storage};
use crate::lookalike;
use crate::parsed::{Content, Context, JsonStream, Parsed, Stop};
use crate::recorder::MAX_PROCESSES;
use crate::source::Source;

const KEY: &str = "rocprofiler-sdk-tool";
const NAME_ENDING: &str = "_results.json";

pub struct Rocprofv3Json;

impl Format for Rocprofv3Json {
    fn name(&self) -> &'static str {
        "rocprofv3-json"
    }

    fn storage(&self) -> Storage {
        Storage::File { extensions: &["json"] }
    }

    fn recognise(&self, file: &Candidate) -> Option<Role> {
        let beginning = format!("{{\"{KEY}\":");
        // A rank that was killed as it began to write must not go unnoticed.
        let is_stub =
            file.name.ends_with(NAME_ENDING) && beginning.as_bytes().starts_with(&file.start);
        (is_stub || file.is_json_object() && file.has(&beginning[1..beginning.len() - 1]))
            .then_some(Role::Profile)
    }

    fn run_name<'a>(&self, file_name: &'a str) -> Option<&'a str> {
        file_name.strip_suffix(NAME_ENDING).or((file_name == &NAME_ENDING[1..]).then_some(""))
    }

    fn open(&self, input: &Input, context: &Context) -> Result<Arc<dyn Source>> {
        let (object, mut processes) = (context.store.open(&input.location)?, Vec::new());
        let is_cut = read(&object, context, &mut processes)?;
        // A program that sorts keys puts the records before what describes them.
        if processes.iter().any(Process::has_postponed) {
            read(&object, context, &mut processes)?;
        }
        let mut parsed = Parsed::new(self.name(), std::slice::from_ref(&object));
        if is_cut {
            parsed.warn_cut(object.location());
            processes.pop_if(|last| !last.has_events());
        }
        for process in processes {
            process.finish(object.location(), &mut parsed)?;
        }
        parsed.into_source()
    }
}

/// One pass over the file. Says whether it is cut short.
fn read(object: &Arc<dyn Object>, context: &Context, processes: &mut Vec<Process>) -> Result<bool> {
    let mut json = JsonStream::new(Content::open(object, context)?);
    let mut has_key = false;
    let mut read_all = || {
        json.enter_object()?;
        while let Some(key) = json.next_key()? {
            match key == KEY && !std::mem::replace(&mut has_key, true) {
                true => read_processes(&mut json, context, processes)?,
                false => json.skip()?,
            }
        }
        json.finish()
    };
    match read_all() {
        Ok(()) if has_key => Ok(false),
        Ok(()) => {
            let cause = lookalike::refusal_of("JSON that only mentions the results of rocprofv3");
            Err(Error::unreadable(object.location(), cause))
        }
        Err(Stop::Cut) => Ok(true),
        Err(Stop::Failed(error)) => Err(error),
    }
}

fn read_processes(
    json: &mut JsonStream,
    context: &Context,
    processes: &mut Vec<Process>,
) -> Result<(), Stop> {
    json.enter_array()?;
    let mut position = 0;
    while json.next_element()? {
        match processes.get_mut(position) {
            Some(process) => process.read_postponed(json)?,
            None if position == MAX_PROCESSES => {
                return Err(json.refuse(&format!("more than {MAX_PROCESSES} processes, the limit")));
            }
            None => {
                processes.push(Process::new(context));
                processes[position].read(json)?;
            }
        }
        position += 1;
    }
    Ok(())
}
