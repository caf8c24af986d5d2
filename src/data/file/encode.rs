//! Turns a grid into features and targets: drops incomplete rows and one-hot encodes text.

use rayon::prelude::*;

use super::column::{Column, Content};
use super::grid::Grid;
use super::levels::Levels;
use super::message::{Parsed, listed, quoted};
use super::notation::why_not_a_number;
use super::store::CellStore;
use crate::data::table::{Feature, LeftOut, Table, Values};

/// A model's features for every data row of a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Inputs {
    /// Row-major, with NaN where a cell is missing or its level was not seen in training.
    pub values: Values,
    /// Where each row stands in its file, from 1: its line in a text file, else its row.
    pub lines: Vec<u32>,
}

/// Where a feature comes from: a column of the grid, and the code of the level it indicates.
struct FeatureOrigin {
    column: usize,
    code: Option<usize>,
}

/// `separate` holds the targets, unless they are the grid's last column.
pub fn table(mut grid: Grid, separate: Option<Grid>) -> Parsed<Table> {
    require_rows(&grid)?;
    refuse_stray_words(&grid)?;
    let candidates = grid.columns.len().saturating_sub(usize::from(separate.is_none()));
    let used = usable_columns(&mut grid, candidates)?;

    let (holder, at) = separate.as_ref().map_or((&grid, candidates), |targets| (targets, 0));
    let target = &holder.columns[at];
    let labels = labels(target)?;
    let mut targets: Vec<_> = (0..grid.lines.len()).map(|row| holder.matrix.get(row, at)).collect();
    if matches!(&target.content, Content::Text(levels) if !levels.texts.is_sorted()) {
        targets.iter_mut().for_each(|code| *code = 1.0 - *code);
    }
    let target = target.name.clone();

    let rows_dropped = drop_incomplete_rows(&mut grid, &used, &mut targets)?;
    let origins: Vec<_> = used.iter().flat_map(|&column| origins(&grid, column)).collect();
    let features = origins.iter().map(|origin| origin.feature(&grid.columns)).collect();
    let values = encode(grid.matrix, &origins)?;
    let Grid { lines, format, left_out, .. } = grid;
    Ok(Table { features, values, target, targets, labels, lines, format, rows_dropped, left_out })
}

/// The grid has one column for each run of `features` that share a name.
pub fn inputs(grid: Grid, features: &[Feature]) -> Parsed<Inputs> {
    require_rows(&grid)?;
    let runs = features.chunk_by(|a, b| a.column == b.column).enumerate();
    let origins = runs.flat_map(|(column, run)| {
        let levels = grid.columns[column].levels();
        run.iter().map(move |feature| FeatureOrigin {
            column,
            code: levels.zip(feature.level.as_ref()).and_then(|(all, level)| all.code_of(level)),
        })
    });
    let origins: Vec<_> = origins.collect();
    Ok(Inputs { values: encode(grid.matrix, &origins)?, lines: grid.lines })
}

fn require_rows(grid: &Grid) -> Parsed<()> {
    if grid.lines.is_empty() { Err("the file has no rows of data".into()) } else { Ok(()) }
}

fn refuse_stray_words(grid: &Grid) -> Parsed<()> {
    for column in &grid.columns {
        if let Some((word, line)) = column.levels().and_then(Levels::stray_word) {
            return Err(column.locate(grid.unit, line, &why_not_a_number(word)));
        }
    }
    Ok(())
}

/// Those of the first `candidates` columns that make features. The others are named as left out.
fn usable_columns(grid: &mut Grid, candidates: usize) -> Parsed<Vec<usize>> {
    let mut used = Vec::new();
    for (index, column) in grid.columns[..candidates].iter().enumerate() {
        let objection = match &column.content {
            Content::Empty => Some("no values".into()),
            Content::Numbers => None,
            Content::Text(levels) => levels.objection(),
        };
        match objection {
            Some(reason) => grid.left_out.push(LeftOut { column: column.name.clone(), reason }),
            None => used.push(index),
        }
    }
    match grid.left_out.first() {
        _ if !used.is_empty() => Ok(used),
        Some(LeftOut { column, reason }) => Err(format!(
            "no column is left to be a feature; the first left out is {} ({reason})",
            quoted(column)
        )),
        None => Err(format!(
            "read as {}, there is a target but no column to be a feature; if a text file has \
             more columns, pass --delimiter or --skip-lines",
            grid.format
        )),
    }
}

/// The two values of a text target, sorted.
fn labels(target: &Column) -> Parsed<Option<[String; 2]>> {
    let name = quoted(&target.name);
    match &target.content {
        Content::Numbers => Ok(None),
        Content::Empty => Err(format!("the target {name} has no values; choose one with --target")),
        Content::Text(levels) => {
            let mut texts = levels.texts.clone();
            texts.sort();
            texts.try_into().map(Some).map_err(|texts: Vec<_>| {
                format!(
                    "the target {name} must hold numbers or exactly two labels, but holds {}; \
                     choose another column with --target",
                    listed(&texts)
                )
            })
        }
    }
}

fn drop_incomplete_rows(grid: &mut Grid, used: &[usize], targets: &mut Vec<f64>) -> Parsed<u64> {
    let rows = targets.len();
    let has_gap = |row, column| grid.matrix.get(row, column).is_nan();
    let complete = |row: usize| !targets[row].is_nan() && !used.iter().any(|&at| has_gap(row, at));
    let keep: Vec<_> = (0..rows).into_par_iter().map(complete).collect();
    if !keep.contains(&true) {
        let gaps = used.iter().map(|&at| ((0..rows).filter(|&row| has_gap(row, at)).count(), at));
        let (gaps, worst) = gaps.max().unwrap_or_default();
        return Err(format!(
            "every row has a missing value; {} lacks {gaps} of {rows}, so try --ignore with it",
            quoted(&grid.columns[worst].name)
        ));
    }
    grid.matrix.retain_rows(&keep);
    retain(&mut grid.lines, &keep);
    retain(targets, &keep);
    Ok((rows - targets.len()) as u64)
}

fn retain<T>(items: &mut Vec<T>, keep: &[bool]) {
    let mut keep = keep.iter();
    items.retain(|_| keep.next() == Some(&true));
}

/// The column itself, or its levels in sorted order, without those seen only in dropped rows.
fn origins(grid: &Grid, column: usize) -> Vec<FeatureOrigin> {
    let Some(Levels { texts, .. }) = grid.columns[column].levels() else {
        return vec![FeatureOrigin { column, code: None }];
    };
    let mut seen = vec![false; texts.len()];
    (0..grid.lines.len()).for_each(|row| seen[grid.matrix.get(row, column) as usize] = true);
    let mut codes: Vec<_> = (0..texts.len()).filter(|&code| seen[code]).collect();
    codes.sort_by_key(|&code| &texts[code]);
    codes.into_iter().map(|code| FeatureOrigin { column, code: Some(code) }).collect()
}

impl FeatureOrigin {
    fn feature(&self, columns: &[Column]) -> Feature {
        let column = &columns[self.column];
        let level = column.levels().zip(self.code).map(|(all, code)| all.texts[code].clone());
        Feature { column: column.name.clone(), level }
    }

    fn value(&self, row: &[f64]) -> f64 {
        let cell = row[self.column];
        match self.code {
            Some(code) if !cell.is_nan() => f64::from(cell == code as f64),
            _ => cell,
        }
    }
}

fn encode(matrix: CellStore, origins: &[FeatureOrigin]) -> Parsed<Values> {
    matrix.map_rows(origins.len(), |row, feature| origins[feature].value(row))
}
