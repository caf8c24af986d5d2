//! The saddle and the two wells.

use serde_json::json;

use super::chart::{Axis, Chart, Mark, Series};
use super::findings::{Findings, TextTable, bounds, series};
use super::tidy::Keyed;
use super::words::{count, interval, name, number, percent, worst_gap};
use crate::experiment::outcome::Status;
use crate::experiment::saddle::{Saddle, SaddleRow};
use crate::experiment::wells::{Wells, WellsRow};

pub(super) fn saddle(result: &Saddle) -> Findings {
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
    findings.csv("saddle.csv", rows);
    findings.csv(
        "escapes.csv",
        rows.iter().flat_map(|row| {
            (1..).zip(&row.percentiles).map(
                |(percent, step)| json!({ "batch": row.batch, "percent": percent, "step": step }),
            )
        }),
    );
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

pub(super) fn wells(result: &Wells) -> Findings {
    let (mut findings, rows) = (Findings::default(), &result.rows);
    let cells = |row: &WellsRow| {
        let status = match row.status {
            Status::Reached => "mixed".into(),
            Status::Completed => "not mixed".into(),
            other => name(other),
        };
        [
            count(row.batch),
            number(row.lr),
            status,
            count(row.steps),
            number(row.flat_share),
            interval(row.flat_share_ci),
            number(row.predicted),
        ]
    };
    findings.tables.push(TextTable::new(
        "The flat well's share of the runs",
        ["B", "η", "status", "steps", "share", "95%", "predicted"],
        rows.iter().map(cells),
    ));
    findings.csv("wells.csv", rows);
    findings.csv(
        "shares.csv",
        rows.iter().flat_map(|well| {
            well.trace
                .iter()
                .map(|row| Keyed { keys: json!({ "batch": well.batch, "lr": well.lr }), row })
        }),
    );
    let mut mixed: Vec<&WellsRow> = rows.iter().filter(|row| row.flat_share.is_some()).collect();
    let x = |row: &&WellsRow| row.lr / row.batch as f64;
    mixed.sort_by(|a, b| x(a).total_cmp(&x(b)));
    let gap = mixed
        .iter()
        .filter_map(|row| Some((row.flat_share? - row.predicted?).abs()))
        .reduce(f64::max);
    let reading = match mixed.first().zip(gap) {
        Some((row, gap)) => format!(
            "The flat well holds {} of the runs at η/B = {}, and every share is within {gap:.3} of the approximate prediction.",
            percent(row.flat_share.unwrap_or_default()),
            number(x(row))
        ),
        None => "No setting mixed the two wells, so there is no share to report.".into(),
    };
    let shares = Chart::new(Axis::log("η/B"), Axis::linear("share in the flat well"))
        .with(
            series("measured", Mark::Dots, &mixed, |row| (x(row), row.flat_share))
                .interval(bounds(&mixed, |row| (x(row), row.flat_share_ci))),
        )
        .with(
            series("approximate prediction", Mark::Dashed, &mixed, |row| (x(row), row.predicted))
                .group(1),
        );
    findings.figure(
        "wells.svg",
        "Does noise prefer the flat minimum?",
        &reading,
        shares.rule_y(0.5, "no preference"),
    );
    let curves = |(group, row): (usize, &WellsRow)| {
        let from_flat = series(
            &format!("η = {}, B = {}", row.lr, row.batch),
            Mark::LineDots,
            &row.trace,
            |shares| (shares.step as f64, Some(shares.from_flat)),
        );
        [
            from_flat.group(group),
            series("", Mark::LineDots, &row.trace, |shares| {
                (shares.step as f64, Some(shares.from_sharp))
            })
            .group(group),
        ]
    };
    let chart = Chart::new(Axis::log("step"), Axis::linear("share in the flat well"))
        .with_all(rows.iter().enumerate().flat_map(curves));
    let mixing = format!(
        "Runs from the flat well (above) and the sharp one (below) come to agree at {} of {} settings.",
        mixed.len(),
        rows.len()
    );
    findings.figure("shares.svg", "Do runs forget the well that they started in?", mixing, chart);
    findings.conclude(reading);
    findings
}
