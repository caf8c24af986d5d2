//! A spreadsheet's row of totals, which would otherwise outweigh every real row.

use super::message::Parsed;
use crate::data::matrix::Matrix;
use crate::data::table::Table;

/// Fewer terms than this add up to the last by chance.
const FEWEST_TERMS: usize = 5;

pub fn refuse(table: &Table) -> Parsed<()> {
    let is_total = |sum: f64, last: f64| (sum - last).abs() <= 1e-3 * last.abs();
    let Some((&last, targets)) = table.targets.split_last() else { return Ok(()) };
    let terms = || targets.iter().filter(|&&y| y != 0.0);
    if table.labels.is_some()
        || !is_total(terms().sum(), last)
        || terms().count() < FEWEST_TERMS
        || terms().any(|&y| y == last)
    {
        return Ok(());
    }
    let (mut row, mut sums) = (vec![0.0; table.features.len()], vec![0.0; table.features.len()]);
    for index in 0..=targets.len() {
        crate::numeric::add_scaled(&mut sums, 1.0, &row);
        table.values.cells().copy_row(index, &mut row);
    }
    let mut numeric = (0..row.len()).filter(|&j| table.features[j].level.is_none());
    if numeric.all(|j| is_total(sums[j], row[j])) {
        return Err(format!(
            "line {} holds the totals of the rows above it; delete it",
            table.lines[targets.len()]
        ));
    }
    Ok(())
}
