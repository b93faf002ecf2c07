//! What `rocpd analyze` says: for each run what it is, and then what would make it faster.

mod advice;
mod case;
mod finding;
mod fixes;
mod opening;
mod shares;
mod words;

use case::Case;
pub use finding::Finding;
use rocpd_query::{Result, Session};
use rocpd_store::parallel;

use crate::model::{self, Run};
use crate::rows;
use crate::trace::Trace;

/// Each run's [opening](Finding::is_opening) and findings, the most valuable first. The problems
/// of the inputs follow.
pub fn findings(session: &Session) -> Result<Vec<Finding>> {
    // Within a limit, their queries cannot run beside the model.
    let known = session.options.memory_limit.map(|_| problems(session)).transpose()?;
    let model = model::read(session)?;
    let judge = || model().map(|runs| (of_runs(session, &runs), runs));
    let (judged, problems) = parallel::join(judge, || known.map_or_else(|| problems(session), Ok));
    let ((mut findings, runs), problems) = (judged?, problems?);
    add_advice(session, runs, &mut findings)?;
    if findings.is_empty() && !problems.iter().any(|problem| problem.topic == "unfinished") {
        let statement = format!("Nothing to analyse: {}.", Trace::KERNELS.lacking(session));
        findings.push(Finding::new("missing", statement));
    }
    findings.extend(problems);
    Ok(findings)
}

fn of_runs(session: &Session, runs: &[Run]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for case in runs.iter().filter_map(|run| Case::new(session, run, runs.len())) {
        let (imbalances, mut others) = fixes::of(&case);
        others.extend(shares::unpredicted(&case));
        others.sort_by_key(|finding| std::cmp::Reverse(finding.cost_ns));
        findings.push(opening::of(&case));
        findings.extend(imbalances.into_iter().chain(shares::straggler(&case)).chain(others));
    }
    findings
}

/// Says what limits the first kernel that each run names.
fn add_advice(session: &Session, runs: Vec<Run>, findings: &mut [Finding]) -> Result<()> {
    let mut named = Vec::new();
    for own in findings.chunk_by_mut(|one, other| one.run == other.run) {
        let first = own.iter_mut().find(|finding| finding.topic.starts_with("kernel"));
        if let Some(Finding { run: Some(run), subject: Some(kernel), details, .. }) = first
            && let Some(run) = runs.iter().find(|it| it.number == *run)
        {
            named.push((run.number, advice::fusion(session, run, kernel), kernel, details));
        }
    }
    // The queries need the models' memory.
    drop(runs);
    for (run, fusion, kernel, details) in named {
        details.extend(advice::on_limits(session, run, kernel)?.into_iter().chain(fusion));
    }
    Ok(())
}

/// One finding for each code, however many inputs have it.
fn problems(session: &Session) -> Result<Vec<Finding>> {
    let sql = "SELECT code, message FROM problems ORDER BY severity, code, source";
    let problems = rows::read(session, sql, |row| {
        let [code, message] = [0, 1].map(|at| row.text(at).unwrap_or_default());
        Ok((code.to_owned(), format!("{code}: {message}")))
    })?;
    let finding = |alike: &[(String, String)]| {
        let (code, statement) = &alike[0];
        let more = (alike.len() > 1).then(|| format!("and {} more", alike.len() - 1));
        let (details, query) = (Vec::from_iter(more), Some("SELECT * FROM problems".to_owned()));
        Finding { details, query, ..Finding::new(code, statement.clone()) }
    };
    Ok(problems.chunk_by(|one, other| one.0 == other.0).map(finding).collect())
}
