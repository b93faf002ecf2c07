//! Writers of the export formats. They know nothing of SQL.

pub mod spreadsheet;
