//! Results as text, JSON, CSV, SVG and HTML. Each experiment's module turns its result into
//! `Findings`, from which every format is made.

mod bench;
mod chart;
mod compare;
mod escape;
mod findings;
mod floor;
mod folder;
mod page;
mod study;
mod sweep;
mod terminal;
mod tidy;
mod train;
mod variance;
mod words;

use findings::Findings;
use serde::Serialize;

use crate::experiment::bench::Bench;
use crate::experiment::floor::Floor;
use crate::experiment::outcome::{Outcome, Status};
use crate::experiment::saddle::Saddle;
use crate::experiment::study::Study;
use crate::experiment::sweep::Sweep;
use crate::experiment::train::{Comparison, Training};
use crate::experiment::variance::Variance;
use crate::experiment::wells::Wells;

/// An [`Outcome`], ready to read: `Report::from(&outcome)`. It displays as the terminal's summary.
#[derive(Debug)]
pub struct Report {
    title: String,
    status: Status,
    /// What was minimised, and where.
    setting: Vec<String>,
    warnings: Vec<String>,
    findings: Findings,
    json: String,
    config: String,
}

impl Report {
    fn new<T: Serialize>(outcome: &Outcome<T>, status: Status, mut findings: Findings) -> Self {
        let mut setting = Vec::new();
        if let Some(problem) = &outcome.problem {
            setting.push(problem.description.clone());
            let left_out =
                problem.left_out.iter().map(|left| format!("{:?} ({})", left.column, left.reason));
            setting.extend(
                (!problem.left_out.is_empty())
                    .then(|| format!("Left out: {}.", words::some_of(left_out, 6))),
            );
            setting.push(problem.notes.join(" "));
            findings.add_influences(&problem.influences);
        }
        if let Some(adapter) = &outcome.adapter {
            let kind = if adapter.software { ", a software adapter" } else { "" };
            setting.push(format!(
                "Ran in {} on {} ({}{kind}).",
                words::duration(outcome.timing.seconds),
                adapter.name,
                adapter.backend
            ));
        }
        setting.retain(|line| !line.is_empty());
        if outcome.interrupted {
            findings.conclude("Interrupted: these results are partial.");
        }
        let (title, config) = (
            format!("noisescale {}", outcome.command.name()),
            outcome.config.to_toml(outcome.command),
        );
        Self {
            title,
            status,
            setting,
            warnings: outcome.warnings.clone(),
            findings,
            json: outcome.to_json(),
            config,
        }
    }

    /// How the experiment ended.
    pub fn status(&self) -> Status {
        self.status
    }

    /// The outcome as one JSON document.
    pub fn json(&self) -> &str {
        &self.json
    }
}

macro_rules! reports {
    ($($result:ty => $findings:path),+) => {$(
        impl From<&Outcome<$result>> for Report {
            fn from(outcome: &Outcome<$result>) -> Self {
                Self::new(outcome, outcome.result.status, $findings(&outcome.result))
            }
        }
    )+};
}

reports!(
    Study => study::findings,
    Variance => variance::findings,
    Training => train::findings,
    Comparison => compare::findings,
    Sweep => sweep::findings,
    Floor => floor::findings,
    Saddle => escape::saddle,
    Wells => escape::wells,
    Bench => bench::findings
);
