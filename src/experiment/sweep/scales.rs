//! The noise scales along a run, which estimate the critical batch size without a sweep.

use serde::{Deserialize, Serialize};

use crate::engine::Plane;
use crate::error::Result;
use crate::experiment::ensemble::{Ensemble, Next, View, next_on_grid};
use crate::experiment::lab::Lab;
use crate::experiment::plan::Plan;
use crate::numeric::{Estimate, add_scaled, dot, mean};

/// Examples × features probed at each step.
const BUDGET: usize = 1 << 21;

/// The two noise scales at one step, each `None` where it is unresolved.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NoiseScales {
    /// Steps taken.
    pub step: u64,
    /// The mean excess loss there.
    pub excess: f64,
    /// tr Σ/‖∇L‖².
    pub b_simple: Option<f64>,
    /// tr(HΣ)/∇LᵀH∇L, with the Hessian at the optimum.
    pub b_noise: Option<f64>,
}

pub(super) fn along(lab: &Lab, plan: &Plan, steps: u64) -> Result<Vec<NoiseScales>> {
    let start = || {
        let ensemble = Ensemble::new(lab, plan, plan.start(&[1.0]))?;
        let first = measure(lab, &ensemble.view(plan))?;
        Ok((ensemble, vec![first]))
    };
    let first_mark = steps / 64;
    let next_mark = |step: u64| next_on_grid(step.max(first_mark), 2, steps / 4).min(steps);
    let (_, scales) =
        lab.stage(start, |(ensemble, scales): &mut (Ensemble, Vec<NoiseScales>)| {
            ensemble.round(lab, plan, steps, next_mark, |view| {
                scales.push(measure(lab, view)?);
                Ok(Next::Continue)
            })?;
            Ok(ensemble.clock().step == steps)
        })?;
    Ok(scales)
}

fn measure(lab: &Lab, view: &View) -> Result<NoiseScales> {
    let (problem, dim) = (lab.problem, lab.problem.dim());
    let (hessian, examples) = (&problem.solved()?.hessian, (BUDGET / dim.max(16)).max(2048));
    let stored = problem.row_objective().filter(|_| problem.is_stored());
    let points = view
        .runs
        .replicas()
        .min(stored.as_ref().map_or(16, |stored| (examples / stored.rows.len()).max(1)));
    let deltas = &view.runs.get(Plane::Delta, 0)[..points * dim];
    let probes =
        lab.engine.probe(deltas, (examples / points) as u64, 256 / points.min(16), view.step())?;
    let (mut plain, mut weighted) = (Vec::new(), Vec::new());
    for (probe, delta) in probes.iter().zip(deltas.chunks(dim)) {
        let [signal, mut noise] = probe.weighted_estimates(|vectors| hessian.forms(vectors));
        // Stored rows are probed in the file's order, so their groups are no random samples.
        if let Some(stored) = &stored {
            let mut theta = delta.to_vec();
            add_scaled(&mut theta, 1.0, &lab.engine.anchor);
            noise = dot(
                hessian.eigenvalues(),
                &stored.gradient_variances(&theta, hessian.eigenvectors()),
            );
        }
        plain.push(probe.estimates());
        weighted.push([signal, noise]);
    }
    let scale = |samples: Vec<[f64; 2]>| {
        let (signals, noises): (Vec<f64>, Vec<f64>) =
            samples.iter().map(|&[signal, noise]| (signal, noise)).unzip();
        let least_signal = Estimate::of(&signals)
            .interval()
            .filter(|_| stored.is_none())
            .map_or(mean(&signals), |[low, _]| low);
        (least_signal > 0.0).then(|| mean(&noises) / mean(&signals))
    };
    Ok(NoiseScales {
        step: view.step(),
        excess: mean(&lab.heights(view.answers(0))),
        b_simple: scale(plain),
        b_noise: scale(weighted),
    })
}
