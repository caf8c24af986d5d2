//! The seconds that one run takes for a step. It is timed at a few batch sizes, and taken to rise in
//! a straight line between them: the sizes from 2 to 32 would each need a kernel of their own.

use super::context::Context;
use super::plan::Plan;
use crate::engine::Start;
use crate::error::Result;
use crate::schedule::{BatchSchedule, Leg};
use crate::spec::Spec;

/// A timing lasts this long at least, so that starting it counts for little.
const SECONDS: f64 = 0.002;

pub(super) struct Timer<'a> {
    context: &'a Context<'a>,
    plan: Plan<'a>,
    step_cost: Option<[f64; 2]>,
}

impl<'a> Timer<'a> {
    pub fn new(context: &'a Context<'a>, spec: &Spec, plan: &Plan<'a>) -> Self {
        Self {
            context,
            plan: Plan { replicas: 1, layout: None, ..plan.clone() },
            step_cost: spec.step_cost,
        }
    }

    /// Begins to compile what timing these batch sizes will need.
    pub fn prepare(&self, batches: &[u64]) -> Result<()> {
        let timed = batches.iter().filter(|_| self.step_cost.is_none() && self.leads());
        timed
            .flat_map(|&batch| self.neighbours(batch as f64))
            .try_for_each(|batch| self.plan.setup.engine.prepare(self.start(batch)))
    }

    /// The time of `steps` steps that take `examples` examples between them.
    pub fn seconds(&self, steps: u64, examples: u64) -> Result<f64> {
        if let Some([fixed, per_example]) = self.step_cost {
            return Ok(fixed * steps as f64 + per_example * examples as f64);
        }
        if steps == 0 {
            return Ok(0.0);
        }
        let batch = examples as f64 / steps as f64;
        let [low, high] = self.neighbours(batch);
        let (least, most) = (self.step_seconds(low)?, self.step_seconds(high)?);
        let share = if high > low { (batch - low as f64) / (high - low) as f64 } else { 0.0 };
        Ok(steps as f64 * (least + share * (most - least)))
    }

    /// The timed sizes on either side of a batch size.
    fn neighbours(&self, batch: f64) -> [u64; 2] {
        // A landscape's step costs the same at every size.
        let Some(rows) = self.plan.setup.objective.examples() else { return [1; 2] };
        let sizes = [1, 64, 256, 1024]
            .into_iter()
            .chain((12..33).map(|power| 1 << power))
            .map(|size| rows.min(size));
        let low = sizes.clone().take_while(|&size| size as f64 <= batch).last();
        [low.unwrap_or(1), sizes.into_iter().find(|&size| size as f64 >= batch).unwrap_or(rows)]
    }

    fn leads(&self) -> bool {
        self.plan.setup.engine.team.rank() == 0
    }

    fn start(&self, batch: u64) -> Start<'a> {
        let mut steady = self.plan.at(0.0, batch);
        (steady.schedule.batch_schedule, steady.schedule.custom) = (BatchSchedule::Constant, None);
        // A running mean costs a step under one example, and a single example has no noise to add up.
        let (average, noise) =
            (self.plan.average && batch < 64, self.plan.schedule.is_adaptive() && batch > 1);
        Start { varying: false, average, noise, ..steady.start() }
    }

    /// The journal keeps each timing, so that all parts of a job, resumed or not, share it.
    fn step_seconds(&self, batch: u64) -> Result<f64> {
        let (start, journal) = (self.start(batch), self.context.journal());
        let key = format!(
            "timing {:?}",
            (batch, start.optimizer, start.sampler, start.average, start.noise)
        );
        if let Some(seconds) = journal.result(&key)? {
            return Ok(seconds);
        }
        let measured = if self.leads() { self.measure(start)? } else { 0.0 };
        let agreed = self.plan.setup.engine.team.agree(&measured.to_ne_bytes());
        let seconds = bytemuck::pod_read_unaligned::<f64>(&agreed);
        journal.finish(&key, &seconds).map(|()| seconds)
    }

    fn measure(&self, start: Start) -> Result<f64> {
        let stopwatch = self.plan.setup.engine.stopwatch(start)?;
        let time = |steps| stopwatch(Leg { lr: 0.0, batch: start.batch, steps });
        // A driver may finish compiling at the first dispatch.
        time(1)?;
        let (mut steps, mut seconds) = (1, time(1)?);
        while seconds < SECONDS {
            steps = (steps as f64 * (1.5 * SECONDS / seconds).min(64.0)).ceil() as u64;
            seconds = time(steps)?;
        }
        Ok(seconds.min(time(steps)?) / steps as f64)
    }
}
