//! Why a call failed.

use std::io;
use std::sync::Arc;

use arrow::error::ArrowError;
use datafusion::error::DataFusionError;

/// What this crate's calls give.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Each message is whole, and meant for the user.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Reading an input or writing an output failed. Of its field, only the message is promised.
    #[error(transparent)]
    File(Arc<rocpd_store::Error>),
    /// An option's value is malformed.
    #[error("{0}")]
    Usage(String),
    /// The SQL is wrong, or raised an error.
    #[error("{0}")]
    Sql(String),
    /// DataFusion cannot give SQLite's answer to this query.
    #[error("{0}")]
    Unsupported(String),
    /// See [`Monitor::cancel`](crate::Monitor::cancel).
    #[error("interrupted")]
    Cancelled,
    /// DataFusion failed to plan or run a query.
    #[error("{0}")]
    DataFusion(Arc<DataFusionError>),
    /// The data does not allow what was asked.
    #[error("{0}")]
    Failed(String),
}

impl Error {
    /// Whether the fault lies in the command line: a bad value, or an input that is not there.
    #[doc(hidden)]
    pub fn is_usage(&self) -> bool {
        use rocpd_store::Error::Missing;
        matches!(self, Self::Usage(_))
            || matches!(self, Self::File(error) if matches!(**error, Missing { .. }))
    }

    pub(crate) fn no_threads(error: io::Error) -> Self {
        Self::Failed(format!("cannot start threads: {error}"))
    }

    #[doc(hidden)]
    pub fn temporary_file(error: io::Error) -> Self {
        let folder = std::env::temp_dir();
        let location = format!("a temporary file in {} (TMPDIR moves it)", folder.display());
        rocpd_store::Error::io(location, error).into()
    }

    /// Whether an operator that cannot spill met the memory limit.
    pub(crate) fn is_out_of_memory(&self) -> bool {
        matches!(self, Self::DataFusion(error) if matches!(error.find_root(), DataFusionError::ResourcesExhausted(_)))
    }

    /// Whether DataFusion cannot answer a query, as opposed to having gone wrong on it.
    pub(crate) fn is_refusal(&self) -> bool {
        let Self::DataFusion(error) = self else {
            // SQLite has accepted the text, so only SQLite may find it wrong.
            return self.is_misfit() || matches!(self, Self::Unsupported(_) | Self::Sql(_));
        };
        match error.find_root() {
            DataFusionError::ArrowError(cause, _) => matches!(
                **cause,
                ArrowError::ArithmeticOverflow(_) | ArrowError::NotYetImplemented(_)
            ),
            DataFusionError::NotImplemented(_)
            | DataFusionError::Plan(_)
            | DataFusionError::SQL(..)
            | DataFusionError::ResourcesExhausted(_) => true,
            _ => false,
        }
    }

    /// Whether a cell did not fit its column's type.
    #[doc(hidden)]
    pub fn is_misfit(&self) -> bool {
        use rocpd_store::Error::Misfit;
        matches!(self, Self::File(error) if matches!(**error, Misfit { .. }))
    }
}

impl From<rocpd_store::Error> for Error {
    fn from(error: rocpd_store::Error) -> Self {
        match error {
            rocpd_store::Error::Cancelled => Self::Cancelled,
            error => Self::File(Arc::new(error)),
        }
    }
}

impl From<rocpd_scan::Error> for Error {
    fn from(error: rocpd_scan::Error) -> Self {
        match error {
            rocpd_scan::Error::File(error) => Self::File(error),
            rocpd_scan::Error::Usage(message) => Self::Usage(message),
            rocpd_scan::Error::Cancelled => Self::Cancelled,
            rocpd_scan::Error::Failed(message) => Self::Failed(message),
            error @ rocpd_scan::Error::ClockNotMeasured => Self::Failed(error.to_string()),
        }
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        DataFusionError::from(error).into()
    }
}

/// Recovers an error of ours that travelled through a plan.
impl From<DataFusionError> for Error {
    fn from(error: DataFusionError) -> Self {
        if let DataFusionError::External(external) = error.find_root()
            && let Some(ours) = external.downcast_ref::<Self>()
        {
            return ours.clone();
        }
        // The only files that DataFusion has are those that it spills to.
        let cause = match error.find_root() {
            DataFusionError::IoError(cause) => cause,
            DataFusionError::ArrowError(inner, _)
                if let ArrowError::IoError(_, cause) = &**inner =>
            {
                cause
            }
            _ => return Self::DataFusion(Arc::new(error)),
        };
        let cause = cause.to_string();
        Self::temporary_file(io::Error::other(cause.trim_start_matches("IO error: ")))
    }
}

impl From<Error> for DataFusionError {
    fn from(error: Error) -> Self {
        Self::External(Box::new(error))
    }
}
