//! A shortcut for blocks of text without quotes, where each line is a row.
//!
//! Splitting such lines and parsing their numbers is most of the work on a large file, and can
//! be done on every core. A block with anything irregular is left to the CSV parser.

use rayon::prelude::*;

use super::notation::Notation;
use super::options::{Decimal, Delimiter};
use super::records::unpadded;

pub enum Cell {
    Number(f64),
    Text(Box<str>),
}

#[derive(Default)]
pub struct PlainRows {
    /// Each row's line in the file.
    pub lines: Vec<u64>,
    /// Row-major, over all columns of the file.
    pub cells: Vec<Cell>,
}

pub struct Splitter {
    pub delimiter: Delimiter,
    pub notation: Notation,
    /// For each column of the file, whether it is wanted as numbers.
    pub numeric: Vec<bool>,
}

impl Splitter {
    pub fn split(&self, block: &[u8], first_line: u64) -> Option<PlainRows> {
        if memchr::memchr(b'"', block).is_some() {
            return None;
        }
        let (text, mut start) = (std::str::from_utf8(block).ok()?, 0);
        let rows = memchr::memchr_iter(b'\n', block)
            .map(|end| &text[std::mem::replace(&mut start, end + 1)..end]);
        let (lines, rows): (Vec<u64>, Vec<_>) =
            (first_line..).zip(rows).filter(|r| !r.1.is_empty()).unzip();
        let width = self.numeric.len();
        // Too little text for that many cells: the rows are ragged.
        if rows.len() * width > block.len() {
            return None;
        }
        let mut cells: Vec<Cell> = (0..rows.len() * width).map(|_| Cell::Number(0.0)).collect();
        let slots = cells.par_chunks_mut(width).zip(rows);
        slots.try_for_each(|(cells, row)| self.split_row(row, cells))?;
        Some(PlainRows { lines, cells })
    }

    fn split_row(&self, row: &str, cells: &mut [Cell]) -> Option<()> {
        let mut rest = Some(row);
        for (cell, &numeric) in cells.iter_mut().zip(&self.numeric) {
            let text = rest?;
            let length;
            (*cell, length) = self.first_cell(text, numeric);
            rest = text.get(length + 1..);
        }
        let mut empty =
            cells.iter().map(|cell| matches!(cell, Cell::Text(text) if text.is_empty()));
        let irregular = match self.delimiter {
            Delimiter::Space => empty.any(|empty| empty),
            _ => empty.all(|empty| empty),
        };
        (rest.is_none() && !irregular).then_some(())
    }

    /// The cell that `text` starts with, and its length.
    fn first_cell(&self, text: &str, numeric: bool) -> (Cell, usize) {
        let delimiter = self.delimiter.byte();
        // Parsing a number finds its end too, which saves a pass over its digits. Signs come at
        // random, and taking them off here saves the parser a branch that it would often mispredict.
        let minus = usize::from(text.starts_with('-'));
        let digits = &text.as_bytes()[minus..];
        if numeric
            && self.notation.decimal == Decimal::Point
            && digits.first().is_some_and(u8::is_ascii_digit)
            && let Ok((size, length)) = fast_float2::parse_partial::<f64, _>(digits)
            && digits.get(length).is_none_or(|&next| next == delimiter)
        {
            return (Cell::Number(size * [1.0, -1.0][minus]), minus + length);
        }
        let length = memchr::memchr(delimiter, text.as_bytes()).unwrap_or(text.len());
        let cell = unpadded(&text[..length]);
        let number = if numeric { self.notation.parse(cell) } else { None };
        (number.map_or_else(|| Cell::Text(cell.into()), Cell::Number), length)
    }
}
