//! What one server shows.

use std::sync::Arc;

use rocpd_query::{Answer, Lazy, Result, Session};
use rocpd_report::{Batches, Report, Scope};
use serde_json::{Value, json};

use crate::timeline::Timeline;

/// What the viewer shows in the same way as the saved reports do.
pub struct Content {
    /// The inputs in a few words.
    pub title: String,
    pub scope: Scope,
    /// Gives the report of `rocpd analyze`.
    pub diagnose: fn(&Session) -> Result<Report>,
    /// Gives an answer's rows to the formats of a report.
    pub batches: fn(Answer) -> Batches,
}

pub(crate) struct Site {
    pub session: Session,
    pub content: Content,
    findings: Lazy<Value>,
    timeline: Lazy<Timeline>,
}

/// Each method takes the session of the request, which can be cancelled by itself.
impl Site {
    pub fn new(session: Session, content: Content) -> Self {
        Self { session, content, findings: Lazy::default(), timeline: Lazy::default() }
    }

    pub fn findings(&self, session: &Session) -> Result<Arc<Value>> {
        self.findings.get("findings", session.monitor(), || {
            let report = (self.content.diagnose)(session)?;
            let Report { notes, opening_chart, findings, .. } = report;
            Ok(json!({ "notes": notes, "chart": opening_chart, "findings": findings }))
        })
    }

    pub fn timeline(&self, session: &Session) -> Result<Arc<Timeline>> {
        self.timeline.get("timeline", session.monitor(), || Timeline::read(session))
    }
}
