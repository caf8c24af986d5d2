//! Predictions for the saddle and the two wells.

use crate::numeric::bisect;

/// The median of |z| for a standard normal z.
const MEDIAN_SIZE: f64 = 0.674_489_75;

/// The median step at which |y| first reaches `radius`, under noise of standard deviation `noise`.
pub(crate) fn median_escape_step(lr: f64, noise: f64, radius: f64) -> f64 {
    let growth = 1.0 + lr;
    ((growth * growth - 1.0) * (radius / (MEDIAN_SIZE * lr * noise)).powi(2)).ln_1p()
        / (2.0 * growth.ln())
}

fn wells_loss(x: f64) -> f64 {
    0.25 * (x * x - 1.0).powi(2) * (1.0 + 0.6 * (2.0 * x).tanh())
}

/// The top of the barrier, which divides the wells: where it is, and how high.
pub(crate) fn barrier() -> (f64, f64) {
    let top = bisect(1e-3..0.9, 1e-9, |x| wells_loss(x + 1e-6) > wells_loss(x - 1e-6));
    (top, wells_loss(top))
}

/// The flat well's share of the density exp(−L/temperature), where temperature = ησ²/2B.
pub(crate) fn flat_share(temperature: f64) -> f64 {
    const NODES: usize = 20_000;
    let (top, reach) = (barrier().0, 2.0 + 4.0 * temperature.powf(0.25));
    let mass = |side: f64| -> f64 {
        let at = |node: usize| top + side * reach * (node as f64 + 0.5) / NODES as f64;
        (0..NODES).map(|node| (-wells_loss(at(node)) / temperature).exp()).sum()
    };
    1.0 / (1.0 + mass(1.0) / mass(-1.0))
}
