//! A shortcut for blocks of text without quotes, where each line is a row.
//!
//! Splitting such lines and parsing their numbers is most of the work on a large file, and can
//! be done on every core. A block with anything irregular is left to the CSV parser.

use rayon::prelude::*;

use super::notation::Notation;
use super::records::unpadded;
use super::{Decimal, Delimiter};

#[derive(Clone, Copy)]
pub enum Cell<'a> {
    Number(f64),
    Text(&'a str),
}

pub struct PlainRows<'a> {
    /// Each row's line in the block, from 0.
    pub lines: Vec<u64>,
    /// Row-major, over all columns of the file.
    pub cells: Vec<Cell<'a>>,
}

pub struct Splitter {
    pub delimiter: Delimiter,
    pub notation: Notation,
    /// For each column of the file, whether it is wanted as numbers.
    pub numeric: Vec<bool>,
}

impl Splitter {
    pub fn split<'a>(&self, block: &'a [u8]) -> Option<PlainRows<'a>> {
        if memchr::memchr(b'"', block).is_some() {
            return None;
        }
        let (text, mut start) = (std::str::from_utf8(block).ok()?, 0);
        let rows = memchr::memchr_iter(b'\n', block)
            .map(|end| &text[std::mem::replace(&mut start, end + 1)..end]);
        let (lines, rows): (Vec<u64>, Vec<_>) = (0..).zip(rows).filter(|r| !r.1.is_empty()).unzip();
        let width = self.numeric.len();
        // Too little text for that many cells: the rows are ragged.
        if rows.len() * width > block.len() {
            return None;
        }
        let mut cells = vec![Cell::Number(0.0); rows.len() * width];
        let slots = cells.par_chunks_mut(width).zip(rows);
        slots.try_for_each(|(cells, row)| self.split_row(row, cells))?;
        Some(PlainRows { lines, cells })
    }

    fn split_row<'a>(&self, row: &'a str, cells: &mut [Cell<'a>]) -> Option<()> {
        let mut rest = Some(row);
        for (cell, &numeric) in cells.iter_mut().zip(&self.numeric) {
            let text = rest?;
            let length;
            (*cell, length) = self.first_cell(text, numeric);
            rest = text.get(length + 1..);
        }
        let mut empty = cells.iter().map(|cell| matches!(cell, Cell::Text("")));
        let irregular = match self.delimiter {
            Delimiter::Space => empty.any(|empty| empty),
            _ => empty.all(|empty| empty),
        };
        (rest.is_none() && !irregular).then_some(())
    }

    /// The cell that `text` starts with, and its length.
    fn first_cell<'a>(&self, text: &'a str, numeric: bool) -> (Cell<'a>, usize) {
        let delimiter = self.delimiter.byte();
        // Parsing a number finds its end too, which saves a pass over its digits.
        if numeric
            && self.notation.decimal == Decimal::Point
            && let Ok((value, length)) = fast_float2::parse_partial::<f64, _>(text)
            && text.as_bytes().get(length).is_none_or(|&next| next == delimiter)
        {
            return (Cell::Number(value), length);
        }
        let length = memchr::memchr(delimiter, text.as_bytes()).unwrap_or(text.len());
        let cell = unpadded(&text[..length]);
        let number = if numeric { self.notation.parse(cell) } else { None };
        (number.map_or(Cell::Text(cell), Cell::Number), length)
    }
}
