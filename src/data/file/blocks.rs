//! Text in blocks of whole lines, which can be taken all at once or fed to the CSV parser.

use std::io::{self, BufRead, BufReader, Read};

use super::text::Text;

/// Enough work to share among threads, and little enough to stay in their caches.
const BLOCK_BYTES: u64 = 1 << 21;

pub struct Blocks {
    text: BufReader<Box<dyn Read>>,
    block: Vec<u8>,
    taken: usize,
    /// Whether fields are aligned with spaces, so that tabs count as spaces too.
    pub aligned: bool,
    /// Whether the last `read` met the end of the text.
    pub exhausted: bool,
}

impl Blocks {
    pub fn new(text: Text, aligned: bool) -> Self {
        let text = BufReader::new(Box::new(text.into_reader()) as Box<dyn Read>);
        Self { text, block: Vec::new(), taken: 0, aligned, exhausted: false }
    }

    /// The rest of this block, or the next one; empty at the end of the text.
    pub fn unread(&mut self) -> io::Result<&[u8]> {
        if self.is_between_blocks() {
            self.block.clear();
            self.taken = 0;
            self.text.by_ref().take(BLOCK_BYTES).read_to_end(&mut self.block)?;
            self.text.read_until(b'\n', &mut self.block)?;
            if self.aligned {
                self.block.iter_mut().filter(|byte| **byte == b'\t').for_each(|tab| *tab = b' ');
            }
        }
        Ok(&self.block[self.taken..])
    }

    pub fn finish_block(&mut self) {
        self.taken = self.block.len();
    }

    pub fn is_between_blocks(&self) -> bool {
        self.taken == self.block.len()
    }
}

impl Read for Blocks {
    /// Gives at most one line, so that the parser never holds text beyond its current row.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let unread = self.unread()?;
        let unread = &unread[..unread.len().min(buffer.len())];
        let length = memchr::memchr(b'\n', unread).map_or(unread.len(), |end| end + 1);
        buffer[..length].copy_from_slice(&unread[..length]);
        self.taken += length;
        self.exhausted = length == 0;
        Ok(length)
    }
}
