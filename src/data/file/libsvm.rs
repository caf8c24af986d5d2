//! LIBSVM text: `label index:value …`, where an omitted entry is zero.

use std::io::{BufRead, BufReader};

use super::grid::Grid;
use super::message::{Parsed, quoted};
use super::request::Request;
use super::store::{MAX_FEATURES, check_size};
use super::text::Text;

/// Whether the first line that has more than a label is made of `index:value` pairs.
pub fn recognises(sample: &str) -> bool {
    let is_number = |text: &str| text.parse::<f64>().is_ok();
    let is_pair = |token: &str| {
        token.split_once(':').is_some_and(|(key, value)| {
            (key == "qid" || is_number(key)) && !value.contains([':', ';', '|', ','])
        })
    };
    let verdicts = sample.lines().filter_map(|line| {
        let mut tokens = tokens(line).peekable();
        tokens.next_if(|label| label.split(',').all(is_number));
        tokens.peek()?;
        Some(tokens.all(is_pair))
    });
    verdicts.take(1).eq([true])
}

pub fn read(text: Text, request: Request) -> Parsed<Grid> {
    // The width is known only at the end, so the rows stay sparse until then.
    let mut sparse = Sparse::default();
    let first_line = text.skipped_lines + 1;
    for (content, line) in BufReader::new(text.into_reader()).lines().zip(first_line..) {
        let content = content.map_err(|error| error.to_string())?;
        sparse.push(&content, line).map_err(|reason| format!("line {line}: {reason}"))?;
    }
    let mut last = sparse.last_index;
    // scikit-learn counts from 0, and LIBSVM itself from 1.
    let mut first = usize::from(sparse.entries.iter().all(|&(index, _)| index > 0));
    if let Request::Prediction(features) = request {
        // An index that this file never mentions is a column of zeros.
        let indices = features.iter().filter_map(|f| f.column.strip_prefix('x')?.parse().ok());
        (first, last) = (0, indices.fold(last, usize::max).min(MAX_FEATURES));
    }
    let names: Vec<_> = (first..=last).map(|i| format!("x{i}")).chain(["label".into()]).collect();

    let mut grid = Grid::new(request.select(&names)?, "line");
    grid.format = "LIBSVM".into();
    grid.reserve(sparse.rows.len() as u64)?;
    let mut entries = sparse.entries.iter();
    let mut dense = vec![0.0; names.len()];
    for Row { line, label, length } in sparse.rows {
        dense.fill(0.0);
        dense[names.len() - 1] = label;
        entries.by_ref().take(length).for_each(|&(index, value)| dense[index - first] = value);
        grid.push_row(line, |column| column.read_number(dense[column.position], line))?;
    }
    Ok(grid)
}

fn tokens(line: &str) -> impl Iterator<Item = &str> {
    line.split('#').next().unwrap_or_default().split_whitespace()
}

struct Row {
    line: u64,
    label: f64,
    length: usize,
}

#[derive(Default)]
struct Sparse {
    rows: Vec<Row>,
    entries: Vec<(usize, f64)>,
    last_index: usize,
}

impl Sparse {
    fn push(&mut self, content: &str, line: u64) -> Parsed<()> {
        let mut tokens = tokens(content).peekable();
        if tokens.peek().is_none() {
            return Ok(());
        }
        let label = tokens.next_if(|token| !token.contains(':')).map_or(Ok(f64::NAN), |label| {
            label.parse().map_err(|_| format!("the label {} is not one number", quoted(label)))
        })?;
        let start = self.entries.len();
        for token in tokens.filter(|token| !token.starts_with("qid:")) {
            self.entries.push(entry(token)?);
        }
        let row = &mut self.entries[start..];
        row.sort_unstable_by_key(|&(index, _)| index);
        if let Some(pair) = row.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(format!("index {} is given twice", pair[0].0));
        }
        self.last_index = self.last_index.max(row.last().map_or(0, |&(index, _)| index));
        self.rows.push(Row { line, label, length: row.len() });
        check_size(self.rows.len() as u64, self.last_index as u64)
    }
}

fn entry(token: &str) -> Parsed<(usize, f64)> {
    let (index, value) = (token.split_once(':'))
        .and_then(|(index, value)| index.parse().ok().zip(value.parse().ok()))
        .ok_or_else(|| format!("{} is not a LIBSVM index:value pair", quoted(token)))?;
    if index > MAX_FEATURES {
        return Err(format!("index {index} is over the limit of {MAX_FEATURES}"));
    }
    Ok((index, value))
}
