//! Escape from the saddle.

use serde_json::json;

use super::chart::{Axis, Chart, Mark, Series};
use super::findings::{Findings, TextTable, bounds, series};
use super::tidy::Files;
use super::words::{count, interval, number, percent, worst_gap};
use crate::experiment::saddle::{Saddle, SaddleRow};

pub(super) fn findings(result: &Saddle) -> Findings {
    let (mut findings, rows) = (Findings::default(), &result.rows);
    let cells = |row: &SaddleRow| {
        [
            count(row.batch),
            number(row.noise),
            percent(row.escaped),
            count(row.median),
            interval(row.median_ci),
            number(row.predicted),
        ]
    };
    let title = format!("Steps until |y| reaches {}", result.radius);
    findings.tables.push(TextTable::new(
        title,
        ["B", "σ/√B", "escaped", "median", "95%", "predicted"],
        rows.iter().map(cells),
    ));
    let median = |row: &SaddleRow| row.median.map(|step| step as f64);
    let gap = worst_gap(rows.iter().filter_map(|row| Some((median(row)?, row.predicted))));
    let agreement = gap.map_or("Fewer than half of the runs escaped.".into(), |gap| format!("Median escape times are within {gap} of the approximate prediction, which grows as ln B."));
    let medians = Chart::new(Axis::log("batch size B"), Axis::linear("median step of escape"))
        .with(
            series("measured", Mark::Dots, rows, |row| (row.batch as f64, median(row)))
                .interval(bounds(rows, |row| (row.batch as f64, row.median_ci))),
        )
        .with(
            series("approximate prediction", Mark::Dashed, rows, |row| {
                (row.batch as f64, row.predicted)
            })
            .group(1),
        );
    findings.figure("saddle.svg", "How does B delay the escape?", &agreement, medians);
    findings.conclude(agreement);
    if let Some(alone) = result.noiseless {
        let reading = match alone.escaped_at {
            None => format!(
                "Without noise a run is still at y = {} after {} steps.",
                number(alone.y),
                count(alone.steps)
            ),
            Some(step) => format!("Without noise a run escaped at step {}.", count(step)),
        };
        let curve = |(group, row): (usize, &SaddleRow)| {
            let points: Vec<_> = (1..)
                .zip(&row.percentiles)
                .map(|(percent, &step)| (step as f64, f64::from(percent)))
                .filter(|(_, percent)| percent % 7.0 == 1.0)
                .collect();
            Series::new(&format!("B = {}", count(row.batch)), Mark::LineDots, points).group(group)
        };
        let last = rows
            .iter()
            .filter_map(|row| row.percentiles.last().copied())
            .max()
            .unwrap_or(alone.steps)
            .min(alone.escaped_at.unwrap_or(u64::MAX));
        let still =
            Series::new("no noise", Mark::Line, [(0.0, 0.0), (last as f64, 0.0)]).group(rows.len());
        let chart = Chart::new(Axis::linear("step"), Axis::linear("runs that have escaped, %"))
            .with_all(rows.iter().enumerate().map(curve))
            .with(still);
        findings.figure("escapes.svg", "When do runs leave the saddle?", &reading, chart);
        findings.conclude(reading);
    }
    findings
}

pub(super) fn files(result: &Saddle) -> Files {
    let rows = &result.rows;
    Files::default().csv("saddle.csv", rows).csv(
        "escapes.csv",
        rows.iter().flat_map(|row| {
            (1..).zip(&row.percentiles).map(
                |(percent, step)| json!({ "batch": row.batch, "percent": percent, "step": step }),
            )
        }),
    )
}
