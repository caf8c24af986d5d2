//! The seconds that one run takes for a step.

use std::collections::BTreeMap;

use super::lab::Lab;
use super::plan::Plan;
use crate::config::Config;
use crate::engine::Start;
use crate::error::Result;
use crate::schedule::Leg;

/// A timing lasts this long at least, so that starting it counts for little.
const SECONDS: f64 = 0.008;

pub(super) struct Timer<'a> {
    lab: &'a Lab<'a>,
    plan: Plan<'a>,
    step_cost: Vec<f64>,
    measured: BTreeMap<u64, f64>,
}

impl<'a> Timer<'a> {
    pub fn new(lab: &'a Lab, config: &Config, plan: &Plan<'a>) -> Self {
        Self {
            lab,
            plan: Plan { replicas: 1, layout: None, ..plan.clone() },
            step_cost: config.step_cost.clone(),
            measured: BTreeMap::new(),
        }
    }

    /// The time of `steps` steps that take `examples` examples between them.
    pub fn seconds(&mut self, steps: u64, examples: u64) -> Result<f64> {
        if let [fixed, per_example] = self.step_cost[..] {
            return Ok(fixed * steps as f64 + per_example * examples as f64);
        }
        let Some(batch) = examples.checked_div(steps) else { return Ok(0.0) };
        // A growing batch has a new size at every turn, so it is timed at a power of two nearby.
        let timed =
            if self.plan.schedule.has_one_batch_size() { batch } else { 1 << batch.ilog2() };
        let scale = if self.lab.problem.examples().is_some() {
            examples as f64 / timed as f64
        } else {
            steps as f64
        };
        if !self.measured.contains_key(&timed) {
            self.measured.insert(timed, self.lab.once(|| self.measure(timed))?);
        }
        Ok(self.measured[&timed] * scale)
    }

    fn measure(&self, batch: u64) -> Result<f64> {
        let runs = self
            .lab
            .engine
            .start(Start { rates: &[0.0], ..self.plan.at(0.0, batch).start(&[]) })?;
        let time = |steps| self.lab.engine.time(&runs, Leg { lr: 0.0, batch, steps });
        // The first call compiles the shader.
        time(1)?;
        let (mut steps, mut seconds) = (1, time(1)?);
        while seconds < SECONDS {
            steps = (steps as f64 * (1.2 * SECONDS / seconds).min(64.0)).ceil() as u64;
            seconds = time(steps)?;
        }
        Ok(seconds.min(time(steps)?) / steps as f64)
    }
}
