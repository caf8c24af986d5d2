//! The self-contained page.

use askama::Template;

use super::Report;
use super::findings::TextTable;

/// A page shows this many rows of a table; the CSV files have them all.
const MOST_ROWS: usize = 100;

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    report: &'a Report,
    tables: Vec<(&'a TextTable, Vec<&'a Vec<String>>)>,
}

impl Report {
    /// A page that needs no other file.
    pub fn html(&self) -> String {
        let tables = self
            .findings
            .tables
            .iter()
            .chain(&self.findings.details)
            .filter(|table| !table.rows.is_empty());
        let tables = tables
            .map(|table| (table, super::findings::thinned(&table.rows, MOST_ROWS).collect()))
            .collect();
        Page { report: self, tables }.to_string()
    }
}
