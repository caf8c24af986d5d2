//! A file's bytes as UTF-8 lines that each end in `\n`.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::message::Parsed;

const BUFFER_BYTES: usize = 1 << 16;

pub struct Text {
    /// The first lines after those skipped.
    pub sample: String,
    pub skipped_lines: u64,
    rest: Box<dyn Read>,
}

impl Text {
    pub fn encoding(head: &[u8]) -> Option<&'static Encoding> {
        // A character cut in two at the end would count against UTF-8.
        let end = head.iter().rposition(u8::is_ascii).map_or(head.len(), |last| last + 1);
        Encoding::for_label(csv_nose::detect_encoding(&head[..end]).name.as_bytes())
    }

    pub fn open(
        bytes: impl Read + 'static,
        encoding: Option<&'static Encoding>,
        skip_lines: Option<u64>,
    ) -> Parsed<Self> {
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(encoding)
            .bom_override(true)
            .strip_bom(true)
            .build_with_buffer(bytes, vec![0; BUFFER_BYTES])
            .map_err(|error| error.to_string())?;
        let unix = UnixLines { text: decoded.chain(&b"\n"[..]), after_return: false };
        let mut lines = BufReader::with_capacity(BUFFER_BYTES, unix);

        let skipped_lines = skip_lines.unwrap_or(0);
        for _ in 0..skipped_lines {
            if lines.skip_until(b'\n').map_err(|error| error.to_string())? == 0 {
                break;
            }
        }
        let sample = sample(&mut lines).map_err(|error| error.to_string())?;
        if sample.trim().is_empty() {
            return Err(match skipped_lines {
                0 => "the file is empty".into(),
                _ => format!("nothing is left after --skip-lines {skipped_lines}"),
            });
        }
        let controls = sample.chars().filter(|c| c.is_control() && !c.is_whitespace()).count();
        if controls * 20 > sample.len() {
            return Err("this is not CSV, LIBSVM, NPY or Parquet: it holds binary data, or \
                        UTF-16 text without a byte-order mark"
                .into());
        }
        Ok(Self { sample, skipped_lines, rest: Box::new(lines) })
    }

    /// The sample and all that follows it.
    pub fn into_reader(self) -> impl Read {
        Cursor::new(self.sample).chain(self.rest)
    }
}

/// About a hundred lines that are not blank, or fewer when they are long.
fn sample(lines: &mut impl BufRead) -> io::Result<String> {
    let (mut sample, mut filled) = (String::new(), 0);
    while filled < 4 || (filled < 100 && sample.len() < BUFFER_BYTES) {
        let start = sample.len();
        if lines.read_line(&mut sample)? == 0 {
            break;
        }
        filled += usize::from(!sample[start..].trim().is_empty());
    }
    Ok(sample)
}

/// Rewrites `\r\n` and `\r` as `\n`, so that line numbers are those that an editor shows.
struct UnixLines<R> {
    text: R,
    after_return: bool,
}

impl<R: Read> Read for UnixLines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.text.read(buffer)?;
            let has_return = memchr::memchr(b'\r', &buffer[..length]).is_some();
            if length == 0 || !(self.after_return || has_return) {
                return Ok(length);
            }
            let mut kept = 0;
            for index in 0..length {
                let byte = buffer[index];
                buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                kept += usize::from(!(self.after_return && byte == b'\n'));
                self.after_return = byte == b'\r';
            }
            if kept > 0 {
                return Ok(kept);
            }
        }
    }
}
