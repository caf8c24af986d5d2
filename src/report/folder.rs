//! A result as a folder of files.

use std::path::Path;

use super::outputs::Report;
use crate::error::{Error, Result};
use crate::files::write_bytes;

impl Report {
    /// Every name that [`Report::save`] may write.
    #[rustfmt::skip]
    pub const FILES: &[&str] = &[
        "result.json", "report.html", "config.toml", "model.json",
        "bench.csv", "best.csv", "cells.csv", "cloud.csv", "coefficients.csv", "directions.csv",
        "escapes.csv", "floor.csv", "influences.csv", "noise_scales.csv", "saddle.csv",
        "shares.csv", "trace.csv", "variance.csv", "variants.csv", "wells.csv",
        "best_lr.svg", "cloud.svg", "cloud_mean.svg", "cloud_variance.svg", "directions.svg",
        "escapes.svg", "floor.svg", "frontier.svg", "heat_map.svg", "holdout.svg", "loss.svg",
        "noise_scales.svg", "saddle.svg", "schedule.svg", "seconds.svg", "shares.svg", "snr.svg",
        "steps.svg", "sweep_holdout.svg", "variance.svg", "variants_examples.svg",
        "variants_seconds.svg", "variants_steps.svg", "wells.svg",
    ];

    /// Writes the JSON, the page, the config, tables and plots into `folder`, each atomically and in
    /// place of any file of its name. Gives the names.
    pub fn save(&self, folder: &Path) -> Result<Vec<&'static str>> {
        std::fs::create_dir_all(folder)
            .map_err(|source| Error::Write { path: folder.into(), source })?;
        let write = |(name, text): (&'static str, &str)| {
            assert!(Self::FILES.contains(&name), "{name} is missing from Report::FILES");
            write_bytes(&folder.join(name), text.as_bytes()).map(|()| name)
        };
        self.contents().into_iter().map(write).collect()
    }
}
