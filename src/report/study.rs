//! A study: its parts' figures, under the sweep's answer.

use super::findings::Findings;
use super::tidy::Files;
use super::words::count;
use super::{compare, sweep, train, variance};
use crate::experiment::outcome::Status;
use crate::experiment::study::Study;

pub(super) fn findings(result: &Study) -> Findings {
    let mut findings = Findings::default();
    if let Some(part) = &result.variance {
        findings.notes.push(variance::reading(part));
        absorb(&mut findings, variance::findings(part), false);
    }
    if let Some(part) = &result.train {
        findings.notes.push(train::snr_reading(&part.trace));
        findings.notes.extend(
            part.fit
                .as_ref()
                .filter(|fit| fit.r2.or(fit.accuracy).is_some())
                .and_then(train::quality),
        );
        absorb(&mut findings, train::findings(part), false);
    }
    if let Some(part) = &result.sweep {
        let mut part = sweep::findings(part);
        findings.notes.append(&mut part.notes);
        absorb(&mut findings, part, true);
    }
    if let Some(part) = &result.schedules {
        let baseline = part.variants.first().and_then(|constant| constant.training.trace.first());
        baseline.iter().for_each(|row| {
            findings.conclude(format!(
                "Other schedules were raced against a constant η at B = {}.",
                count(row.batch)
            ))
        });
        absorb(&mut findings, compare::findings(part), true);
    }
    result
        .train
        .iter()
        .filter(|part| part.status == Status::Diverged)
        .for_each(|part| findings.conclude(train::ending(part)));
    findings
}

pub(super) fn files(result: &Study) -> Files {
    let parts = [
        result.variance.as_ref().map(variance::files),
        result.train.as_ref().map(train::files),
        result.sweep.as_ref().map(sweep::files),
        result.schedules.as_ref().map(compare::files),
    ];
    Files(parts.into_iter().flatten().flat_map(|part| part.0).collect())
}

/// Only a leading part's tables and conclusion reach the terminal.
fn absorb(findings: &mut Findings, part: Findings, leading: bool) {
    if leading {
        findings.tables.extend(part.tables);
        findings.conclusion.extend(part.conclusion);
    } else {
        findings.details.extend(part.tables);
    }
    findings.details.extend(part.details);
    findings.figures.extend(part.figures);
}
