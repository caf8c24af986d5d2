//! Several variants of one training job.

use serde::Serialize;

use super::Training;
use crate::config::{Command, Config, Variant};
use crate::error::Result;
use crate::experiment::lab::Lab;
use crate::experiment::outcome::Status;
use crate::experiment::plan::Plan;
use crate::experiment::timer::Timer;

/// Variants of one training job, on the same problem and the same seed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// `Diverged` only if every variant did.
    pub status: Status,
    /// In the config's order.
    pub variants: Vec<TrainedVariant>,
}

/// One variant and what it did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TrainedVariant {
    /// Its name in the config.
    pub name: String,
    /// A command that trains this variant alone.
    pub command: String,
    /// Its trace has `seconds`.
    #[serde(flatten)]
    pub training: Training,
}

pub(in crate::experiment) fn compare(lab: &Lab, config: &mut Config) -> Result<Comparison> {
    let variants = lab.each("comparing", &config.variants, |Variant { name, changes }| {
        let asked = config.changed_by(changes)?;
        let mut resolved = asked.clone();
        let warned = lab.warnings.borrow().len();
        let mut training = super::run(lab, &mut resolved)?;
        lab.warnings.borrow_mut()[warned..]
            .iter_mut()
            .for_each(|warning| *warning = format!("with {name}, {warning}"));
        let mut timer = Timer::new(lab, &resolved, &Plan::new(lab, &resolved, None)?);
        let (mut seconds, mut before) = (0.0, (0, 0));
        for row in &mut training.trace {
            let Some(more) = lab
                .unless_interrupted(timer.seconds(row.step - before.0, row.examples - before.1))?
            else {
                break;
            };
            (seconds, before) = (seconds + more, (row.step, row.examples));
            row.seconds = Some(seconds);
        }
        let command = Config {
            step_cost: Vec::new(),
            max_batch: resolved.max_batch.and(asked.max_batch),
            ..asked
        }
        .command_line(Command::Train);
        Ok(TrainedVariant { name: name.clone(), command, training })
    })?;
    let failed = variants.iter().all(|variant| variant.training.status == Status::Diverged);
    Ok(Comparison { status: lab.status(failed), variants })
}
