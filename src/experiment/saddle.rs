//! How soon noise carries runs off a saddle, which plain gradient descent never leaves.

use serde::{Deserialize, Serialize};

use super::lab::Lab;
use super::outcome::Status;
use super::plan::Plan;
use crate::config::{Config, MAX_STEPS};
use crate::engine::{Engine, Plane, Runs, Start, Stream};
use crate::error::{Result, require};
use crate::numeric::Interval;
use crate::problem::{Landscape, Loss, Problem, Source};
use crate::schedule::Leg;
use crate::theory::escape::median_escape_step;

/// A run has escaped when |y| first reaches this.
const RADIUS: f64 = 0.3;
/// Steps are taken in this many rounds at most.
const ROUNDS: u64 = 32;

/// Escapes from the saddle.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Saddle {
    /// `Completed` or `Interrupted`.
    pub status: Status,
    /// A run has escaped when |y| first reaches this.
    pub radius: f64,
    /// One for each batch size.
    pub rows: Vec<SaddleRow>,
    /// One run without noise, for as many steps as any other was allowed.
    pub noiseless: Option<Noiseless>,
}

/// Escape times at one batch size.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SaddleRow {
    /// B.
    pub batch: u64,
    /// σ/√B.
    pub noise: f64,
    /// The share of runs that escaped.
    pub escaped: f64,
    /// The median step of escape, if half of the runs escaped.
    pub median: Option<u64>,
    /// From the order statistics.
    pub median_ci: Option<Interval>,
    /// The predicted median, which is approximate.
    pub predicted: Option<f64>,
    /// The steps by which 1%, 2%, … of the runs had escaped.
    pub percentiles: Vec<u64>,
}

/// Plain gradient descent from the same start.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Noiseless {
    /// Steps taken.
    pub steps: u64,
    /// The step at which it escaped, if it did.
    pub escaped_at: Option<u64>,
    /// Its last y.
    pub y: f64,
}

pub(super) fn run(lab: &Lab, config: &mut Config) -> Result<Saddle> {
    if config.lr.is_empty() {
        config.lr.push(0.05);
    }
    if config.batch.is_empty() {
        config.batch = (2..=6).map(|power| 10u64.pow(power)).collect();
    }
    config.replicas.get_or_insert(1 << 16);
    let (lr, sigma) = (config.lr[0], config.gradient_noise.unwrap_or_default());
    require(lr < 2.0, "lr", "must be under 2, or runs diverge along the ridge")?;
    let noise = |batch: u64| sigma / (batch as f64).sqrt();
    let predicted =
        |batch| Some(median_escape_step(lr, noise(batch), RADIUS)).filter(|step| step.is_finite());
    let slowest = config.batch.iter().filter_map(|&batch| predicted(batch)).fold(0.0, f64::max);
    let steps =
        *config.steps.get_or_insert(((slowest + 20.0 / lr.ln_1p()) as u64).clamp(100, MAX_STEPS));
    let plan = Plan::new(lab, config, None)?;
    let rows = lab.each("escaping", &config.batch, |&batch| {
        let times = sorted_times(&escape(lab, &lab.engine, &plan, Leg { lr, batch, steps })?);
        let (runs, at) = (plan.replicas as f64, |rank: f64| {
            times.get((rank.ceil() as usize).checked_sub(1)?).copied()
        });
        let lowest = (runs / 2.0 + 0.5 - 0.98 * runs.sqrt()).floor();
        let (low, high) = (at(lowest), at(runs + 1.0 - lowest));
        Ok(SaddleRow {
            batch,
            noise: noise(batch),
            escaped: times.len() as f64 / runs,
            median: at(runs / 2.0),
            median_ci: low.zip(high).map(|(low, high)| [low as f64, high as f64]),
            predicted: predicted(batch),
            percentiles: (1..100)
                .map_while(|percent| at(runs * f64::from(percent) / 100.0))
                .collect(),
        })
    })?;
    let still = Problem::new(Source::Injected(Landscape::saddle(0.0)), Loss::Squared, 0.0)?;
    let alone = escape(
        lab,
        &lab.engine.sibling(&still)?,
        &Plan { replicas: 1, ..plan },
        Leg { lr, batch: 1, steps },
    );
    let noiseless = lab.unless_interrupted(alone)?.map(|runs| Noiseless {
        steps: runs.clock.step,
        escaped_at: sorted_times(&runs).pop(),
        y: runs.get(Plane::Delta, 0)[1],
    });
    Ok(Saddle { status: lab.status(false), radius: RADIUS, rows, noiseless })
}

/// Runs until all have escaped, or to the end of `leg`.
fn escape(lab: &Lab, engine: &Engine, plan: &Plan, leg: Leg) -> Result<Runs> {
    let start = || {
        let mut runs = engine.start(Start {
            stream: Stream::Ensemble(leg.batch),
            limit: Some(RADIUS * RADIUS),
            ..plan.start(&[1.0])
        })?;
        runs.set(Plane::Delta, 0, |_| &[1.0, 0.0]);
        Ok(runs)
    };
    lab.stage(start, |runs| {
        *runs = engine.advance_by(
            runs,
            Leg { steps: leg.steps.div_ceil(ROUNDS).min(leg.steps - runs.clock.step), ..leg },
        )?;
        Ok(runs.clock.step == leg.steps || runs.crossings(0).all(|step| step.is_some()))
    })
}

fn sorted_times(runs: &Runs) -> Vec<u64> {
    let mut times: Vec<u64> = runs.crossings(0).flatten().collect();
    times.sort_unstable();
    times
}
