//! The rows of a training trace: what was measured at a step, beside what was predicted.

use serde::{Deserialize, Serialize};

use super::defaults::Length;
use crate::config::Config;
use crate::engine::{Plane, Probe};
use crate::error::Result;
use crate::experiment::ensemble::{View, next_on_grid};
use crate::experiment::lab::Lab;
use crate::experiment::outcome::Status;
use crate::experiment::plan::Plan;
use crate::numeric::{Estimate, Interval};
use crate::problem::Source;
use crate::schedule::Gains;
use crate::steering::Decision;
use crate::theory::Moments;

/// The most replicas whose noise and held-out loss are measured.
const PROBED_REPLICAS: usize = 256;
/// A probe takes this share of the examples so far, which over a default trace comes to a tenth.
const PROBE_SHARE: u64 = 160;
/// Examples × features that cost too little to save.
const CHEAP: u64 = 1 << 17;

/// The state of training after a number of steps. Values are means over replicas.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TraceRow {
    /// Steps taken.
    pub step: u64,
    /// Examples that one run has trained on.
    pub examples: u64,
    /// The schedule's batch size at this step.
    pub batch: u64,
    /// The schedule's learning rate at this step.
    pub lr: f64,
    /// The loss, with its penalty.
    pub loss: f64,
    /// The loss over its minimum.
    pub excess: Option<f64>,
    /// From the spread of the replicas.
    pub excess_ci: Option<Interval>,
    /// The predicted excess.
    pub excess_theory: Option<f64>,
    /// An unbiased estimate of ‖∇L‖², which may be negative.
    pub grad_norm2: Option<f64>,
    /// The variance of one example's gradient.
    pub sigma2: Option<f64>,
    /// ‖∇L‖²/Var(ĝ); `None` where its interval includes 0, or a batch has no variance.
    pub snr: Option<f64>,
    /// Its upper end bounds an unresolved SNR.
    pub snr_ci: Option<Interval>,
    /// The predicted SNR.
    pub snr_theory: Option<f64>,
    /// The predicted SNR of a run that has settled at this learning rate.
    pub snr_floor: Option<f64>,
    /// σ²/‖∇L‖², if resolved.
    pub noise_scale: Option<f64>,
    /// The loss on held-out rows, without the penalty.
    pub holdout_loss: Option<f64>,
    /// What the adaptive scheduler did at this step.
    pub decision: Option<Decision>,
    /// One run's time so far, where variants are compared.
    pub seconds: Option<f64>,
}

/// The steps that get a row.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Grid {
    Every(u64),
    /// Thinning out, up to this gap.
    Thinning(u64),
}

impl Grid {
    pub fn next(self, step: u64) -> u64 {
        match self {
            Self::Every(gap) => (step / gap + 1) * gap,
            Self::Thinning(widest) => next_on_grid(step, if step < 64 { 2 } else { 4 }, widest),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Tracer {
    pub grid: Grid,
    pub rows: Vec<TraceRow>,
    moments: Option<Moments>,
    probe_examples: Option<u64>,
    /// The training examples at the last probe.
    probed_at: u64,
}

impl Tracer {
    pub fn new(plan: &Plan, config: &Config, length: &Length) -> Self {
        let grid = config.log_every.map_or(Grid::Thinning((length.steps / 12).max(1)), Grid::Every);
        let moments = plan.predicting_model().map(|model| Moments::at(&model.start));
        Self {
            grid,
            rows: Vec::new(),
            moments,
            probe_examples: config.probe_examples,
            probed_at: 0,
        }
    }

    /// Adds a row if this step is due one.
    pub fn record(
        &mut self,
        lab: &Lab,
        plan: &Plan,
        view: &View,
        ended: Option<Status>,
    ) -> Result<()> {
        let (step, examples) = (view.step(), view.runs.clock.examples);
        let edge = step == 0 || ended.is_some();
        if !edge && view.decision.is_none() && self.grid.next(step - 1) != step {
            return Ok(());
        }
        // A probe of stored data reads every row, so by default it waits until training has paid for it.
        let waits = match (&lab.problem.source, self.grid) {
            (Source::Stored(rows), Grid::Thinning(_)) => {
                (rows.len() * rows.dim()) as u64 > 4 * CHEAP
                    && examples - self.probed_at < 10 * rows.len() as u64
            }
            _ => false,
        };
        let probes = if ended == Some(Status::Diverged) || (waits && !edge) {
            Vec::new()
        } else {
            self.probe(lab, view)?
        };
        self.probed_at = if probes.is_empty() { self.probed_at } else { examples };
        self.push(lab, plan, view, &probes);
        Ok(())
    }

    /// Adds a last row without using the device.
    pub fn record_unprobed(&mut self, lab: &Lab, plan: &Plan, view: &View) {
        if self.rows.last().is_none_or(|row| row.step < view.step()) {
            self.push(lab, plan, view, &[]);
        }
    }

    /// The size of a probe depends on the step alone, so that other rows never change it.
    fn probe(&self, lab: &Lab, view: &View) -> Result<Vec<Probe>> {
        let (dim, clock, replicas) = (lab.problem.dim(), view.runs.clock, view.runs.replicas());
        let points = replicas.min(PROBED_REPLICAS);
        let spent = if lab.problem.examples().is_some() { clock.examples } else { clock.step };
        let total = (spent / PROBE_SHARE * replicas as u64)
            .min(1 << 26)
            .max((CHEAP / dim.max(16) as u64).max(64));
        let examples = self.probe_examples.unwrap_or((total / points as u64).max(8));
        let deltas = &view.runs.get(Plane::Delta, 0)[..points * dim];
        lab.engine.probe(
            deltas,
            examples,
            (if dim > 256 { 16usize } else { 32 }).div_ceil(points),
            clock.step,
        )
    }

    fn push(&mut self, lab: &Lab, plan: &Plan, view: &View, probes: &[Probe]) {
        let (clock, next, answers) = (view.runs.clock, view.next, view.answers(0));
        let holdout_loss =
            lab.holdout_loss(&answers[..answers.len().min(PROBED_REPLICAS * lab.problem.dim())]);
        let (height, min_loss) = (Estimate::of(&lab.heights(answers)), lab.problem.min_loss());
        let mut row = TraceRow {
            step: clock.step,
            examples: clock.examples,
            batch: next.batch,
            lr: next.lr,
            loss: height.value + min_loss.unwrap_or(0.0),
            excess: min_loss.map(|_| height.value),
            excess_ci: min_loss.and(height.interval()),
            holdout_loss,
            decision: view.decision,
            ..TraceRow::default()
        };
        let ratio = plan.sampling.variance_ratio(next.batch, lab.problem.examples());
        row.add_noise(probes, ratio);
        let model = plan.model.filter(|model| model.holds_for(clock.examples));
        row.snr_floor = model.filter(|_| ratio > 0.0).and_then(|model| model.snr_floor(next.lr));
        if let Some((moments, model)) = self.moments.as_mut().zip(model) {
            let since = self.rows.last().map_or(0, |row| row.step);
            plan.schedule
                .legs(since..clock.step, Gains::NONE)
                .for_each(|leg| moments.advance(model, leg));
            row.excess_theory = finite(moments.excess(model));
            row.snr_theory = finite(moments.grad_norm2(model) / (ratio * moments.sigma2(model)));
        }
        self.rows.push(row);
    }
}

impl TraceRow {
    /// Numerator and denominator are averaged apart and then divided, since a single estimate of
    /// ‖∇L‖² may be negative.
    fn add_noise(&mut self, probes: &[Probe], variance_ratio: f64) {
        let samples = match probes {
            [] => return,
            [only] => only.samples(),
            several => several.iter().map(Probe::estimates).collect(),
        };
        let (signals, noises): (Vec<f64>, Vec<f64>) =
            samples.iter().map(|&[signal, noise]| (signal, noise)).unzip();
        let per_example = Estimate::ratio(&signals, &noises);
        let exact = probes.iter().all(Probe::covers_all_rows);
        let resolved = exact || per_example.interval().is_some_and(|[low, _]| low > 0.0);
        (self.grad_norm2, self.sigma2) =
            (finite(Estimate::of(&signals).value), finite(Estimate::of(&noises).value));
        self.snr_ci = per_example.times(1.0 / variance_ratio).interval();
        self.snr = finite(per_example.value / variance_ratio).filter(|_| resolved);
        self.noise_scale = finite(1.0 / per_example.value).filter(|_| resolved);
    }
}

fn finite(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}
