//! Splits delimited text into rows of cells, each row with its line number.

use csv::StringRecord;

use super::blocks::Blocks;
use super::message::Parsed;
use super::options::Delimiter;
use super::text::Text;

#[derive(Clone, Default)]
pub struct Record {
    pub line: u64,
    fields: StringRecord,
}

impl Record {
    pub fn width(&self) -> usize {
        self.fields.len()
    }

    /// The cell without its padding; empty beyond the row's end.
    pub fn cell(&self, position: usize) -> &str {
        let cell = unpadded(self.fields.get(position).unwrap_or_default());
        // The parser keeps quotes that follow a space, as in `1, "a"`.
        cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell)
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.width()).map(|position| self.cell(position))
    }

    pub fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells().filter(|cell| !cell.is_empty())
    }

    /// The width without empty cells at the end.
    pub fn filled_width(&self) -> usize {
        (0..self.width()).rfind(|&at| !self.cell(at).is_empty()).map_or(0, |last| last + 1)
    }
}

pub struct Records {
    reader: csv::Reader<Blocks>,
    /// Lines that the parser never saw.
    skipped_lines: u64,
}

impl Records {
    pub fn new(text: Text, delimiter: Delimiter) -> Self {
        let skipped_lines = text.skipped_lines;
        let reader = csv::ReaderBuilder::new()
            .delimiter(delimiter.byte())
            .has_headers(false)
            .flexible(true)
            .from_reader(Blocks::new(text, delimiter == Delimiter::Space));
        Self { reader, skipped_lines }
    }

    /// Reads the next row that is not blank into `record`; false at the end of the file.
    pub fn advance(&mut self, record: &mut Record) -> Parsed<bool> {
        loop {
            let start = self.reader.position().line();
            if !self.reader.read_record(&mut record.fields).map_err(|error| error.to_string())? {
                return Ok(false);
            }
            // Count back from the row's end, since `start` lies before any empty lines.
            let end = self.reader.position().line();
            // The text ends in a line break, so only an open quote runs into the end.
            let unclosed = self.reader.get_ref().exhausted;
            let spans_lines = unclosed || end > start + 1;
            let breaks =
                if spans_lines { record.fields.as_slice().matches('\n').count() } else { 0 };
            record.line = self.skipped_lines + end - breaks as u64 - u64::from(!unclosed);
            if unclosed {
                return Err(format!("line {}: a quote opens and is never closed", record.line));
            }
            if self.reader.get_ref().aligned {
                record.fields = record.fields.iter().filter(|field| !field.is_empty()).collect();
            }
            if record.filled().next().is_some() {
                return Ok(true);
            }
        }
    }

    pub fn next_line(&self) -> u64 {
        self.skipped_lines + self.reader.position().line()
    }

    /// The rest of the current block of lines, or the next block.
    pub fn unread(&mut self) -> Parsed<&[u8]> {
        self.reader.get_mut().unread().map_err(|error| error.to_string())
    }

    /// Passes over the lines of `unread` without parsing them.
    pub fn skip_block(&mut self) -> Parsed<()> {
        self.skipped_lines += memchr::memchr_iter(b'\n', self.unread()?).count() as u64;
        self.reader.get_mut().finish_block();
        Ok(())
    }

    pub fn is_between_blocks(&self) -> bool {
        self.reader.get_ref().is_between_blocks()
    }

    /// The next thousand rows, or fewer when they are wide.
    pub fn sample(&mut self) -> Parsed<Vec<Record>> {
        let (mut sample, mut cells, mut record) = (Vec::new(), 0, Record::default());
        while sample.len() < 1000 && cells < 1 << 20 && self.advance(&mut record)? {
            cells += record.width();
            sample.push(record.clone());
        }
        Ok(sample)
    }
}

pub fn unpadded(field: &str) -> &str {
    field.trim_matches(|c: char| c.is_whitespace() || c == '\0')
}
