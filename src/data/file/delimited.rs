//! CSV and its relatives.

use super::grid::Grid;
use super::header::Header;
use super::message::Parsed;
use super::notation::Notation;
use super::options::{Decimal, Delimiter, ReadOptions};
use super::plain::{Cell, PlainRows, Splitter};
use super::records::{Record, Records};
use super::request::Request;
use super::sniff;
use super::text::Text;

pub fn read(text: Text, options: &ReadOptions, request: Request) -> Parsed<Grid> {
    let delimiter = options.delimiter.map_or_else(|| sniff::delimiter(&text.sample), Ok)?;
    let mut records = Records::new(text, delimiter);
    let sample = records.sample()?;
    let (header, sample) = Header::find(&sample, options)?;

    let mut grid = Grid::new(request.select(&header.names)?, "line");
    let cells = |position| sample.iter().map(move |record| record.cell(position));
    let mut numeric = vec![false; header.names.len()];
    for column in &mut grid.columns {
        column.infer_content(cells(column.position));
        numeric[column.position] = column.is_numeric();
    }
    let numbers = (0..numeric.len()).filter(|&position| numeric[position]).flat_map(cells);
    let notation = match options.decimal {
        Some(decimal) => Notation::stated(decimal),
        None => Notation::infer(numbers, delimiter)?,
    };
    let marks = if notation.decimal == Decimal::Comma { ", decimal commas" } else { "" };
    grid.format = format!("CSV, {}{marks}, {header}", delimiter.plural());

    let mut loader = Loader { grid, header, splitter: Splitter { delimiter, notation, numeric } };
    sample.iter().try_for_each(|record| loader.push_record(record))?;
    loader.push_rest(&mut records)?;
    Ok(loader.grid)
}

struct Loader {
    grid: Grid,
    header: Header,
    splitter: Splitter,
}

impl Loader {
    /// Each plain block is split while the one before it goes into the grid.
    fn push_rest(&mut self, records: &mut Records) -> Parsed<()> {
        let mut waiting = PlainRows::default();
        loop {
            let (first_line, block) = (records.next_line(), records.unread()?);
            let Self { grid, splitter, .. } = self;
            let (pushed, split) = rayon::join(
                || push_plain_rows(grid, splitter, std::mem::take(&mut waiting)),
                || splitter.split(block, first_line),
            );
            pushed?;
            match split {
                _ if block.is_empty() => return Ok(()),
                Some(rows) => {
                    waiting = rows;
                    records.skip_block()?;
                }
                None => self.push_parsed_block(records)?,
            }
        }
    }

    fn push_parsed_block(&mut self, records: &mut Records) -> Parsed<()> {
        let mut record = Record::default();
        while !records.is_between_blocks() && records.advance(&mut record)? {
            self.push_record(&record)?;
        }
        Ok(())
    }

    fn push_record(&mut self, record: &Record) -> Parsed<()> {
        check_width(record, &self.header, self.splitter.delimiter)?;
        self.grid.push_row(record.line, |column| {
            column.read_text(record.cell(column.position), self.splitter.notation, record.line)
        })
    }
}

fn push_plain_rows(grid: &mut Grid, splitter: &Splitter, rows: PlainRows) -> Parsed<()> {
    for (cells, line) in rows.cells.chunks(splitter.numeric.len()).zip(rows.lines) {
        grid.push_row(line, |column| match &cells[column.position] {
            Cell::Number(value) => column.read_number(*value, line),
            Cell::Text(text) => column.read_text(text, splitter.notation, line),
        })?;
    }
    Ok(())
}

fn check_width(record: &Record, header: &Header, delimiter: Delimiter) -> Parsed<()> {
    let (found, expected) = (record.width(), header.names.len());
    if found == expected || (found > expected && record.filled_width() <= expected) {
        return Ok(());
    }
    Err(format!(
        "line {}: split at {}, it has {found} fields where line {} has {expected}; correct it, \
         or pass --delimiter, or --skip-lines if the table starts further down",
        record.line,
        delimiter.plural(),
        header.line,
    ))
}
