//! Asks `csv-nose` for the delimiter.

use super::message::Parsed;
use super::notation::looks_numeric;
use super::options::Delimiter;

/// The sniffer's candidates for a delimiter or quote that are not ours. It takes no list.
const UNWANTED: [char; 6] = ['^', '~', '#', '&', '/', '\''];
const NOT_COMMAS: [char; 4] = [';', '\t', '|', ' '];

pub fn delimiter(sample: &str) -> Parsed<Delimiter> {
    let rows = sample.lines().filter(|line| !line.starts_with('#') && !line.trim().is_empty());
    let sample: String = rows.map(|line| without_decoys(line) + "\n").collect();
    let byte = csv_nose::Sniffer::new().sniff_bytes(sample.as_bytes()).ok().map(|sniffed| {
        // It ranks spaces so low that it would rather see a single column.
        let is_aligned = sniffed.num_fields == 1 && sample.lines().all(|line| line.contains(' '));
        if is_aligned { b' ' } else { sniffed.dialect.delimiter }
    });
    (Delimiter::ALL.into_iter().find(|delimiter| Some(delimiter.byte()) == byte))
        .ok_or_else(|| "cannot tell what separates the columns; pass --delimiter".into())
}

/// Hides what the sniffer would count as delimiters: padding, decimal commas and rare symbols.
fn without_decoys(line: &str) -> String {
    let has_other_delimiters = line.trim().contains(NOT_COMMAS);
    let pieces = line.trim_matches(' ').split_inclusive(NOT_COMMAS).filter(|piece| *piece != " ");
    let pieces = pieces.map(|piece| {
        let cell = piece.trim_end_matches(NOT_COMMAS);
        let is_number = cell.ends_with(|c: char| c.is_ascii_digit()) && looks_numeric(cell);
        if has_other_delimiters && is_number { piece.replace(',', ".") } else { piece.into() }
    });
    pieces.collect::<String>().replace(|c: char| UNWANTED.contains(&c) || !c.is_ascii(), "x")
}
