//! Pages: one file that loads nothing from outside.
//!
//! Tables are ordinary markup, which programs and mail clients can read. The scripts in `web/`
//! add sorting, filtering and charts.

use std::io::Write;
use std::ops::Range;

use rocpd_cell::Value;

use super::json;
use crate::batches::Batches;
use crate::cells::columns::{self, Column};
use crate::cells::{number, rows};
use crate::chart::Chart;
use crate::document::{Document, Finding, Scope, Table};
use crate::error::{Error, Result};
use crate::excerpt::Excerpt;
use crate::{text, web};

/// Has the browser itself refuse any request.
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

/// Further rows of a page with charts go in as JSON, which a browser reads many times faster.
const MAX_MARKUP_ROWS: usize = 1_000;
/// A report is for reading, and its tables are sorted with the most telling rows first.
const MAX_REPORT_ROWS: usize = 10_000;
const MAX_PREVIEW_ROWS: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Page {
    /// Every row is markup.
    Table,
    /// Shows the document's charts.
    Report,
    /// Shows a chart of each table, which the reader can change.
    Dashboard,
    /// The body of a mail: no script, and only the first rows.
    Preview,
}

pub(crate) fn write(document: &Document, page: Page, out: &mut dyn Write) -> Result<()> {
    write_top(document, page, out)?;
    if page != Page::Preview && document.tables.len() > 1 {
        write!(out, "<nav aria-label=\"Tables\">")?;
        for Table { name, .. } in document.tables {
            write!(out, "<a href=\"#{0}\">{0}</a>", escape(name))?;
        }
        writeln!(out, "</nav>")?;
    }
    write_opening(document, page, out)?;
    for (number, finding) in (1..).zip(document.findings) {
        write_finding(number, finding, page, out)?;
    }
    if page == Page::Report {
        document.charts.iter().try_for_each(|chart| write_chart("section", chart, out))?;
    }
    let is_for_reading = page == Page::Report && document.has_charts() && document.query.is_none();
    let most_rows = if is_for_reading { MAX_REPORT_ROWS } else { usize::MAX };
    for table in document.tables {
        if page == Page::Dashboard {
            writeln!(out, "<section class=\"dashboard\" hidden></section>")?;
        }
        write_section(table, page, most_rows, out)?;
    }
    if page != Page::Preview {
        writeln!(out, "<script type=\"module\">\n{}</script>", web::joined(".js"))?;
    }
    Ok(writeln!(out, "</body>\n</html>")?)
}

/// The bare `<table>` of all rows, for a user's template.
pub(super) fn dashboard_table(batches: &Batches) -> Result<String> {
    let mut markup = Vec::new();
    write_table(batches, "dataframe dashboard-table", usize::MAX, &mut markup)?;
    String::from_utf8(markup).map_err(Error::failed)
}

fn write_top(document: &Document, page: Page, out: &mut dyn Write) -> Result<()> {
    let title = escape(document.title);
    writeln!(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">")?;
    writeln!(out, "<meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">")?;
    writeln!(out, "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">")?;
    writeln!(
        out,
        "<link rel=\"icon\" href=\"data:,\">\n<title>{title}</title>\n<style>\n{}</style>",
        web::joined(".css")
    )?;
    if page != Page::Preview {
        // Laying out a long table takes seconds, so it stays hidden until it is paged.
        writeln!(out, "<script>document.documentElement.className = \"loading\"</script>")?;
    }
    let clocks = if document.scope.has_several_clocks { " data-several-clocks" } else { "" };
    writeln!(
        out,
        "</head>\n<body{clocks}>\n<header><h1>{title}</h1><p>{}</p></header>",
        document.byline()
    )?;
    write_scope(document.scope, out)
}

fn write_opening(document: &Document, page: Page, out: &mut dyn Write) -> Result<()> {
    if !document.facts.is_empty() {
        write!(out, "<dl class=\"facts\">")?;
        for (label, value) in document.facts {
            write!(out, "<div><dt>{}</dt><dd>{}</dd></div>", escape(label), escape(value))?;
        }
        writeln!(out, "</dl>")?;
    }
    if !document.notes.is_empty() {
        write!(out, "<section class=\"notes\">")?;
        document.notes.iter().try_for_each(|note| write!(out, "<p>{}</p>", escape(note)))?;
        writeln!(out, "</section>")?;
    }
    if let Some(chart) = document.opening_chart.filter(|_| page == Page::Report) {
        write_chart("section", chart, out)?;
    }
    if let Some(query) = document.query {
        writeln!(out, "<section><pre id=\"query\">{}</pre></section>", escape(query.trim()))?;
    }
    Ok(())
}

fn write_scope(scope: &Scope, out: &mut dyn Write) -> Result<()> {
    if !scope.settings.is_empty() {
        write!(out, "<dl class=\"scope\">")?;
        for (label, value) in &scope.settings {
            write!(out, "<div><dt>{}</dt><dd>{}</dd></div>", escape(label), escape(value))?;
        }
        writeln!(out, "</dl>")?;
    }
    if !scope.problems.is_empty() {
        let heading = text::count(scope.problems.len(), "warning");
        write!(out, "<section class=\"problems\"><h2>{heading}</h2><ul>")?;
        scope.problems.iter().try_for_each(|it| write!(out, "<li>{}</li>", escape(it)))?;
        writeln!(out, "</ul></section>")?;
    }
    Ok(())
}

fn write_finding(number: usize, finding: &Finding, page: Page, out: &mut dyn Write) -> Result<()> {
    write!(out, "<section class=\"finding\"><h2>{number}. {}</h2>", escape(&finding.statement))?;
    finding.details.iter().try_for_each(|line| write!(out, "<p>{}</p>", escape(line)))?;
    if let Some(chart) = finding.chart.as_ref().filter(|_| page != Page::Preview) {
        write_chart("div", chart, out)?;
    }
    if let Some(query) = &finding.query {
        write!(out, "<div class=\"evidence\"><code>{}</code>", escape(query))?;
        finding.evidence.iter().try_for_each(|rows| write_excerpt(rows, out))?;
        write!(out, "</div>")?;
    }
    Ok(writeln!(out, "</section>")?)
}

fn write_excerpt(excerpt: &Excerpt, out: &mut dyn Write) -> Result<()> {
    write!(out, "<div class=\"scroll\"><table><thead><tr>")?;
    for column in &excerpt.columns {
        let class = if column.numeric { " class=\"n\"" } else { "" };
        write!(out, "<th{class}>{}</th>", escape(&column.name))?;
    }
    write!(out, "</tr></thead><tbody>")?;
    for row in &excerpt.rows {
        let mut markup = String::new();
        push_row(&mut markup, row.iter().map(Option::as_deref));
        out.write_all(markup.as_bytes())?;
    }
    write!(out, "</tbody></table></div>")?;
    write_count(excerpt.rows.len(), excerpt.count, out)
}

fn write_count(shown: usize, all: usize, out: &mut dyn Write) -> Result<()> {
    let part = if shown < all { format!("The first {shown} of ") } else { String::new() };
    Ok(writeln!(out, "<p class=\"status\">{part}{}</p>", text::count(all, "row"))?)
}

fn write_chart(tag: &str, chart: &Chart, out: &mut dyn Write) -> Result<()> {
    let data = serde_json::to_string(chart).map_err(Error::failed)?;
    let data = inside_script(&data);
    Ok(writeln!(
        out,
        "<{tag} class=\"chart\" hidden><script type=\"application/json\">{data}</script></{tag}>"
    )?)
}

fn write_section(table: &Table, page: Page, most_rows: usize, out: &mut dyn Write) -> Result<()> {
    let all_rows = table.batches.num_rows();
    let row_count = all_rows.min(most_rows);
    let markup_rows = row_count.min(match page {
        Page::Table => usize::MAX,
        Page::Report | Page::Dashboard => MAX_MARKUP_ROWS,
        Page::Preview => MAX_PREVIEW_ROWS,
    });
    write!(
        out,
        "<section class=\"table\" id=\"{0}\"><div class=\"bar\"><div><h2>{0}</h2>",
        escape(&table.name)
    )?;
    if let Some(note) = &table.note {
        write!(out, "<p class=\"note\">{}</p>", escape(note))?;
    }
    if row_count < all_rows {
        let part = format!("This page holds the first {row_count} of {all_rows} rows.");
        write!(out, "<p class=\"note\">{part} The format csv has them all.</p>")?;
    }
    writeln!(out, "</div></div>\n<div class=\"scroll\">")?;
    let classes = if page == Page::Dashboard { "dataframe dashboard-table" } else { "dataframe" };
    write_table(&table.batches, classes, markup_rows, out)?;
    writeln!(out, "</div>")?;
    write_count(markup_rows, row_count, out)?;
    if markup_rows < row_count && page != Page::Preview {
        write_json_rows(&table.batches, markup_rows..row_count, out)?;
    }
    Ok(writeln!(out, "</section>")?)
}

fn write_table(
    batches: &Batches,
    classes: &str,
    max_rows: usize,
    out: &mut dyn Write,
) -> Result<()> {
    let columns = columns::measure(batches)?;
    let class = |column: &Column| if column.is_numeric() { " class=\"n\"" } else { "" };
    write!(out, "<table border=\"1\" class=\"{classes}\">\n<thead>\n<tr>")?;
    for column in &columns {
        write!(out, "<th{}>{}</th>", class(column), escape(&column.name))?;
    }
    writeln!(out, "</tr>\n</thead>\n<tbody>")?;
    let push_values = |markup: &mut String, _, row: &[Value]| {
        push_row(markup, row.iter().map(|&value| number::exact_text(value)));
    };
    if max_rows >= batches.num_rows() {
        rows::write(batches, out, push_values)?;
    } else {
        let mut markup = String::new();
        rows::for_each(batches, 0..max_rows, |number, row| {
            push_values(&mut markup, number, row);
            Ok(())
        })?;
        out.write_all(markup.as_bytes())?;
    }
    Ok(writeln!(out, "</tbody>\n</table>")?)
}

fn push_row(markup: &mut String, cells: impl Iterator<Item = Option<impl AsRef<str>>>) {
    markup.push_str("<tr>");
    for cell in cells {
        match cell {
            Some(text) => {
                markup.push_str("<td>");
                push_escaped(markup, text.as_ref());
            }
            None => markup.push_str("<td class=\"null\">"),
        }
        markup.push_str("</td>");
    }
    markup.push_str("</tr>\n");
}

/// Numbers are strings too, because JavaScript would round those above 2^53.
fn write_json_rows(batches: &Batches, wanted: Range<usize>, out: &mut dyn Write) -> Result<()> {
    write!(out, "<script type=\"application/json\">[")?;
    let mut line = String::new();
    rows::for_each(batches, wanted.clone(), |number, row| {
        line.clear();
        line.push_str(if number == wanted.start { "\n[" } else { ",\n[" });
        for (index, &value) in row.iter().enumerate() {
            line.push_str(if index == 0 { "" } else { "," });
            match number::exact_text(value) {
                Some(text) => json::push_string(&mut line, &text::lines(&text)),
                None => line.push_str("null"),
            }
        }
        Ok(write!(out, "{}]", inside_script(&line))?)
    })?;
    Ok(writeln!(out, "]</script>")?)
}

/// JSON that cannot end the `<script>` around it.
fn inside_script(json: &str) -> String {
    json.replace('<', "\\u003c")
}

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    push_escaped(&mut escaped, text);
    escaped
}

fn push_escaped(markup: &mut String, text: &str) {
    let text = text::lines(text);
    let mut copied = 0;
    for (at, byte) in text.bytes().enumerate() {
        let entity = match byte {
            b'&' => "&amp;",
            b'<' => "&lt;",
            b'>' => "&gt;",
            b'"' => "&quot;",
            _ => continue,
        };
        markup.push_str(&text[copied..at]);
        markup.push_str(entity);
        copied = at + 1;
    }
    markup.push_str(&text[copied..]);
}
