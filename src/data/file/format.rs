//! Picks a reader by a file's content, since names such as `.txt` and `.data` say nothing.

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;

use super::grid::Grid;
use super::message::Parsed;
use super::options::ReadOptions;
use super::request::Request;
use super::text::Text;
use super::{delimited, libsvm, npy};

/// Enough to tell the encoding of most text files.
const HEAD_BYTES: u64 = 1 << 20;

const PARQUET_MAGIC: &[u8] = b"PAR1";

const UNSUPPORTED: [(&[u8], &str); 11] = [
    (b"PK\x03\x04", "an xlsx, npz or other zip archive; unpack it, or save the sheet as CSV"),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook; save the sheet as CSV"),
    (b"\x1f\x8b", "compressed with gzip; unpack it first"),
    (b"BZh9", "compressed with bzip2; unpack it first"),
    (b"\xfd7zXZ", "compressed with xz; unpack it first"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it first"),
    (b"\x89HDF", "HDF5; save the table as CSV, NPY or Parquet"),
    (b"ARROW1", "Arrow or Feather; save the table as CSV, NPY or Parquet"),
    (b"{", "JSON; save the table as CSV, NPY or Parquet"),
    (b"[{", "JSON; save the table as CSV, NPY or Parquet"),
    (b"version https://git-lfs", "a Git LFS pointer; fetch the data with `git lfs pull`"),
];

pub fn read(path: &Path, options: &ReadOptions, request: Request) -> Parsed<Grid> {
    if path.is_dir() {
        return Err("this is a folder; name one data file".into());
    }
    let mut file = File::open(path).map_err(|error| error.to_string())?;
    let mut head = Vec::new();
    file.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(|error| error.to_string())?;

    if head.starts_with(npy::MAGIC) {
        return npy::read(path, request);
    }
    if let Some((_, what)) = UNSUPPORTED.iter().find(|(magic, _)| head.starts_with(magic)) {
        return Err(format!("this file is {what}"));
    }
    if request.has_target_file() {
        return Err("--target-file needs NPY data; name a column with --target".into());
    }
    if head.starts_with(PARQUET_MAGIC) {
        #[cfg(feature = "parquet")]
        return super::parquet::read(file, request);
        #[cfg(not(feature = "parquet"))]
        return Err("this file is Parquet, which needs a build with the `parquet` feature; \
                    rebuild with it, or save the table as CSV or NPY"
            .into());
    }
    // Putting the head back, rather than seeking, lets text come from a pipe.
    let encoding = Text::encoding(&head);
    let text = Text::open(Cursor::new(head).chain(file), encoding, options.skip_lines)?;
    if options.delimiter.is_none() && libsvm::recognises(&text.sample) {
        libsvm::read(text, request)
    } else {
        delimited::read(text, options, request)
    }
}
