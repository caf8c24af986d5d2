//! The self-contained page.

use askama::Template;

use super::findings::{Findings, TextTable, thinned};

/// A page shows this many rows of a table; the CSV files have them all.
const MOST_ROWS: usize = 100;

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    title: &'a str,
    findings: &'a Findings,
    config: &'a str,
    tables: Vec<(&'a TextTable, Vec<&'a Vec<String>>)>,
}

pub(super) fn html(title: &str, findings: &Findings, config: &str) -> String {
    let tables = findings.tables.iter().chain(&findings.details);
    let tables = tables
        .filter(|table| !table.rows.is_empty())
        .map(|table| (table, thinned(&table.rows, MOST_ROWS).collect()))
        .collect();
    Page { title, findings, config, tables }.to_string()
}
