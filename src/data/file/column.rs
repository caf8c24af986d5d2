//! Turns each cell of a column into one number: its value, its level's code, or NaN if missing.

use super::levels::Levels;
use super::message::{Parsed, quoted};
use super::notation::{Notation, looks_numeric, why_not_a_number};

const MISSING: [&str; 13] =
    ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N", "?"];
/// In a text column these are levels like any other.
const MISSING_AMONG_NUMBERS: [&str; 3] = ["None", "na", "."];

pub struct Column {
    /// Where it stands in the file, from 0.
    pub position: usize,
    pub name: String,
    pub content: Content,
}

pub enum Content {
    /// Every cell so far is missing.
    Empty,
    Numbers,
    Text(Levels),
}

impl Column {
    pub fn is_numeric(&self) -> bool {
        matches!(self.content, Content::Numbers)
    }

    pub fn levels(&self) -> Option<&Levels> {
        match &self.content {
            Content::Text(levels) => Some(levels),
            _ => None,
        }
    }

    /// Lets the majority of `cells` choose between numbers and text, unless that is settled.
    pub fn infer_content<'a>(&mut self, cells: impl Iterator<Item = &'a str>) {
        if matches!(self.content, Content::Empty) {
            self.content = match mostly_numbers(cells) {
                Some(true) => Content::Numbers,
                Some(false) => Content::Text(Levels::inferred()),
                None => Content::Empty,
            };
        }
    }

    pub fn read_text(&mut self, cell: &str, notation: Notation, line: u64) -> Parsed<f64> {
        self.infer_content([cell].into_iter());
        match &mut self.content {
            Content::Numbers => match notation.parse(cell) {
                Some(value) => finite_or_missing(value),
                None if is_missing(cell) => Ok(f64::NAN),
                None => Err(why_not_a_number(cell)),
            },
            Content::Text(levels) if !MISSING.contains(&cell) => levels.code(cell, line),
            _ => Ok(f64::NAN),
        }
    }

    #[inline]
    pub fn read_number(&mut self, value: f64, line: u64) -> Parsed<f64> {
        if self.is_numeric() && value.is_finite() {
            Ok(value)
        } else {
            self.read_unusual(value, line)
        }
    }

    /// Kept apart so that the usual case is small enough to inline into the readers' loops.
    #[cold]
    fn read_unusual(&mut self, value: f64, line: u64) -> Parsed<f64> {
        match &mut self.content {
            _ if value.is_nan() => return Ok(value),
            Content::Text(levels) => return levels.code(&value.to_string(), line),
            Content::Empty => self.content = Content::Numbers,
            Content::Numbers => {}
        }
        finite_or_missing(value)
    }

    /// Puts a cell's place before `reason`. `unit` is "line" or "row".
    pub fn locate(&self, unit: &str, line: u64, reason: &str) -> String {
        format!("{unit} {line}, column {} ({}): {reason}", self.position + 1, quoted(&self.name))
    }
}

fn finite_or_missing(value: f64) -> Parsed<f64> {
    if value.is_infinite() {
        return Err("the value is infinite; correct it, or pass the column to --ignore".into());
    }
    Ok(value)
}

pub fn is_missing(cell: &str) -> bool {
    MISSING.contains(&cell) || MISSING_AMONG_NUMBERS.contains(&cell)
}

/// Whether at least half of the cells that are present look like numbers, if any is present.
pub fn mostly_numbers<'a>(cells: impl Iterator<Item = &'a str>) -> Option<bool> {
    let (mut present, mut numbers) = (0, 0);
    for cell in cells.filter(|cell| !is_missing(cell)) {
        present += 1;
        numbers += usize::from(looks_numeric(cell));
    }
    (present > 0).then_some(2 * numbers >= present)
}
