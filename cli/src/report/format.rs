//! The formats of a report.

use std::io::Write;

use super::Document;
use crate::error::Result;
use crate::render::html::Page;
use crate::render::template::Template;
use crate::render::{columnar, console, csv, html, json, markdown, pdf};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub(crate) enum Format {
    Console,
    Csv,
    Json,
    #[value(alias = "markdown")]
    Md,
    Html,
    Dashboard,
    Pdf,
    Parquet,
    Arrow,
    Clipboard,
}

impl Format {
    /// `None` for a format that leaves no file.
    pub fn extension(self) -> Option<&'static str> {
        match self {
            Self::Console | Self::Clipboard => None,
            Self::Csv => Some("csv"),
            Self::Json => Some("json"),
            Self::Md => Some("md"),
            Self::Html | Self::Dashboard => Some("html"),
            Self::Pdf => Some("pdf"),
            Self::Parquet => Some("parquet"),
            Self::Arrow => Some("arrow"),
        }
    }

    pub fn is_binary(self) -> bool {
        matches!(self, Self::Pdf | Self::Parquet | Self::Arrow)
    }

    /// Whether one file can hold several tables.
    pub fn holds_a_report(self) -> bool {
        matches!(self, Self::Html | Self::Pdf)
    }
}

/// The settings that formats take.
#[derive(Default)]
pub(crate) struct Renderer {
    pub csv_dialect: csv::Dialect,
    pub template: Option<Template>,
}

impl Renderer {
    pub fn render(
        &self,
        format: Format,
        document: &Document,
        out: &mut (dyn Write + Send),
    ) -> Result<()> {
        let mut answers = document.tables.iter().map(|table| &table.answer);
        match (format, &self.template) {
            (Format::Csv, _) => answers.try_for_each(|it| csv::write(it, self.csv_dialect, out)),
            (Format::Json, _) => answers.try_for_each(|it| json::write(it, out)),
            (Format::Md, _) if answers.len() > 1 => (document.tables.iter())
                .try_for_each(|table| markdown::write_section(&table.name, &table.answer, out)),
            (Format::Md, _) => answers.try_for_each(|it| markdown::write(it, out)),
            (Format::Parquet, _) => answers.try_for_each(|it| columnar::write_parquet(it, out)),
            (Format::Arrow, _) => answers.try_for_each(|it| columnar::write_arrow(it, out)),
            (Format::Console | Format::Clipboard, _) => {
                answers.try_for_each(|it| console::write(it, out))
            }
            (Format::Dashboard, Some(template)) => {
                answers.try_for_each(|it| template.write(document, it, out))
            }
            (Format::Dashboard, None) => html::write(document, Page::Dashboard, out),
            (Format::Html, _) if answers.len() == 1 && document.charts.is_empty() => {
                html::write(document, Page::Table, out)
            }
            (Format::Html, _) => html::write(document, Page::Report, out),
            (Format::Pdf, _) => pdf::write(document, out),
        }
    }
}
