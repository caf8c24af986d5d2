//! What an experiment works with.

use std::cell::{Cell, RefCell};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::journal::Journal;
use super::outcome::Status;
use crate::data::Dataset;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::problem::{Problem, RowObjective};
use crate::schedule::Custom;

/// How far a job has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// What it is doing now.
    pub task: &'a str,
    /// From 0 to 1. A task with a target may end early.
    pub fraction: f64,
}

impl Progress<'_> {
    /// The task of reading and solving the data, which does not look at the cancel flag.
    pub const PREPARING: &'static str = "preparing";
}

pub(super) struct Lab<'a> {
    pub engine: Engine<'a>,
    pub problem: &'a Problem,
    pub holdout: Option<&'a Dataset>,
    pub custom_schedule: Option<Custom>,
    pub journal: Journal,
    pub observer: &'a dyn Fn(Progress),
    pub warnings: RefCell<Vec<String>>,
    pub interrupted: Cell<bool>,
}

impl Lab<'_> {
    pub fn progress(&self, task: &str, fraction: f64) {
        (self.observer)(Progress { task, fraction: fraction.clamp(0.0, 1.0) });
    }

    pub fn warn(&self, warning: String) {
        let mut warnings = self.warnings.borrow_mut();
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    /// Runs a resumable stage, whose state is worth reporting even when it is interrupted.
    pub fn partial_stage<S: Serialize + DeserializeOwned>(
        &self,
        start: impl FnOnce() -> Result<S>,
        round: impl FnMut(&mut S) -> Result<bool>,
    ) -> Result<S> {
        if self.interrupted.get() {
            return Err(Error::Interrupted);
        }
        let (state, done) = self.journal.stage(start, round)?;
        self.interrupted.set(!done);
        Ok(state)
    }

    /// Runs a resumable stage to its end.
    pub fn stage<S: Serialize + DeserializeOwned>(
        &self,
        start: impl FnOnce() -> Result<S>,
        round: impl FnMut(&mut S) -> Result<bool>,
    ) -> Result<S> {
        let state = self.partial_stage(start, round)?;
        if self.interrupted.get() { Err(Error::Interrupted) } else { Ok(state) }
    }

    /// A stage of one round, whose result a resumed job remembers.
    pub fn once<T: Serialize + DeserializeOwned>(
        &self,
        mut work: impl FnMut() -> Result<T>,
    ) -> Result<T> {
        let round = |slot: &mut Vec<T>| work().map(|value| slot.push(value)).map(|()| true);
        Ok(self.stage(|| Ok(Vec::new()), round)?.remove(0))
    }

    /// Turns an interruption into `None`, so that what came before it is still reported.
    pub fn unless_interrupted<T>(&self, result: Result<T>) -> Result<Option<T>> {
        if matches!(result, Err(Error::Interrupted)) {
            self.interrupted.set(true);
            return Ok(None);
        }
        result.map(Some)
    }

    /// The results for as many items as are done before an interruption.
    pub fn each<I, T>(
        &self,
        task: &str,
        items: &[I],
        mut work: impl FnMut(&I) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut results = Vec::new();
        for item in items {
            self.progress(task, results.len() as f64 / items.len() as f64);
            let Some(result) = self.unless_interrupted(work(item))? else { break };
            results.push(result);
        }
        Ok(results)
    }

    /// How an experiment ended. An interruption counts before a divergence.
    pub fn status(&self, diverged: bool) -> Status {
        match (self.interrupted.get(), diverged) {
            (true, _) => Status::Interrupted,
            (false, true) => Status::Diverged,
            (false, false) => Status::Completed,
        }
    }

    /// The excess at each of the concatenated δ or, with no optimum, the loss.
    pub fn heights(&self, deltas: Vec<f64>) -> Vec<f64> {
        self.problem.heights_from(&self.engine.anchor, deltas)
    }

    /// The mean loss on held-out rows, without the penalty, over the concatenated δ.
    pub fn holdout_loss(&self, deltas: &[f64]) -> Option<f64> {
        let objective = RowObjective {
            rows: self.holdout?,
            loss: self.problem.loss,
            ridge: &self.problem.ridge,
        };
        let thetas: Vec<f64> = deltas
            .iter()
            .zip(self.engine.anchor.iter().cycle())
            .map(|(delta, anchor)| delta + anchor)
            .collect();
        Some(crate::numeric::mean(&objective.data_losses(&thetas)))
    }
}
