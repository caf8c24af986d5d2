//! From settings to the problem that they describe.

use std::sync::Arc;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use crate::config::{Command, Config};
use crate::data::file::{self, ReadOptions};
use crate::data::table::{MAX_DIM, Table};
use crate::data::{Dataset, Generated, Spectrum};
use crate::engine::{Driver, read_rows};
use crate::error::{Error, Result, require};
use crate::numeric::largest;
use crate::problem::{Landscape, Loss, Problem, Source};

pub(super) struct Setup {
    pub problem: Problem,
    pub holdout: Option<Dataset>,
}

/// A problem's source, checked against the settings, before any device is needed.
pub(super) struct Described {
    source: Source,
    holdout: Option<Dataset>,
}

pub(super) fn read_options(config: &Config) -> ReadOptions {
    let Config {
        target,
        ignore,
        target_file,
        categorical,
        delimiter,
        decimal,
        header,
        skip_lines,
        ..
    } = config.clone();
    ReadOptions { target, ignore, target_file, categorical, delimiter, decimal, header, skip_lines }
}

/// The table in the config's file, if it names one.
pub(super) fn read_table(config: &Config) -> Result<Option<Arc<Table>>> {
    config
        .data
        .as_ref()
        .map(|path| file::read(path, &read_options(config)).map(Arc::new))
        .transpose()
}

fn spectrum(config: &mut Config) -> Result<Vec<f64>> {
    let spectrum = config.spectrum.get_or_insert(Spectrum::Power(1.0));
    let dim = *config.dim.get_or_insert(if let Spectrum::Listed(values) = spectrum {
        values.len() as u64
    } else {
        32
    });
    require(dim <= MAX_DIM as u64, "spectrum", format!("may list at most {MAX_DIM} values"))?;
    spectrum.values(dim as usize)
}

pub(super) fn generated(config: &mut Config) -> Result<Generated> {
    Ok(Generated {
        spectrum: spectrum(config)?,
        examples: *config.examples.get_or_insert(1_000_000_000),
        label_noise: *config.label_noise.get_or_insert(0.5),
        seed: *config.data_seed.get_or_insert(0),
    })
}

/// All of a generated dataset's rows, as the device computes them.
pub(super) fn read_back(driver: &Driver, data: &Generated, loss: Loss) -> Result<Dataset> {
    let (mut values, mut targets) =
        (Vec::with_capacity(data.examples as usize * data.spectrum.len()), Vec::new());
    read_rows(driver, data, loss, |x, y| {
        values.extend_from_slice(x);
        targets.push(y);
        Ok(())
    })?;
    let mut rows =
        Dataset::raw(Arc::new(Table::new(values, targets)?), (0..data.examples as u32).collect());
    if loss == Loss::Logistic {
        rows.code_labels([0.0, 1.0]);
    }
    Ok(rows)
}

impl Described {
    pub fn new(command: Command, config: &mut Config, table: Option<Arc<Table>>) -> Result<Self> {
        let injected = |landscape| Self { source: Source::Injected(landscape), holdout: None };
        let described = match (command, table) {
            (Command::Saddle, _) => {
                injected(Landscape::saddle(*config.gradient_noise.get_or_insert(1.0)))
            }
            (Command::Wells, _) => {
                injected(Landscape::wells(*config.gradient_noise.get_or_insert(3.0)))
            }
            (_, Some(table)) => Self::stored(config, table)?,
            _ if config.quadratic => injected(Landscape::quadratic(
                spectrum(config)?,
                *config.gradient_noise.get_or_insert(1.0),
                *config.noise_shape.get_or_insert_default(),
            )),
            _ => Self { source: Source::Generated(generated(config)?, None), holdout: None },
        };
        config.check_sizes(described.source.examples(), described.source.dim())?;
        require(
            described.source.examples().is_none_or(|rows| rows >= 2),
            if config.data.is_some() { "data" } else { "examples" },
            "there must be at least 2 rows to train on",
        )?;
        Ok(described)
    }

    fn stored(config: &mut Config, table: Arc<Table>) -> Result<Self> {
        let mut training: Vec<u32> = (0..table.targets.len() as u32).collect();
        let mut held = Vec::new();
        if let Some(share) = config.holdout.filter(|&share| share > 0.0) {
            training.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(
                *config.data_seed.get_or_insert(0),
            ));
            held = training
                .split_off(training.len() - (share * training.len() as f64).round() as usize);
            require(
                !held.is_empty() && !training.is_empty(),
                "holdout",
                format!(
                    "{share} of {} rows leaves none to hold out, or none to train on",
                    table.targets.len()
                ),
            )?;
            [&mut training, &mut held].into_iter().for_each(|rows| rows.sort_unstable());
        }
        let mut rows = Dataset::raw(table, training);
        if !config.no_standardize {
            rows.standardise(!config.no_intercept);
        }
        if !config.no_intercept {
            rows.add_intercept();
        }
        if config.loss == Some(Loss::Logistic) {
            let reason = || {
                Error::setting(
                    "loss",
                    format!(
                        "logistic loss needs a target with exactly two values, which {:?} is not",
                        rows.table.target
                    ),
                )
            };
            rows.code_labels(rows.two_targets().ok_or_else(reason)?);
        }
        check_usable(&rows, config)?;
        let holdout = (!held.is_empty()).then(|| rows.with_rows(held));
        Ok(Self { source: Source::Stored(rows), holdout })
    }

    pub fn table(&self) -> Option<&Table> {
        if let Source::Stored(rows) = &self.source { Some(&rows.table) } else { None }
    }

    pub fn solve(mut self, config: &mut Config, driver: &Driver) -> Result<Setup> {
        let (mut loss, mut l2) = (Loss::Squared, 0.0);
        if !matches!(self.source, Source::Injected(_)) {
            (loss, l2) = (*config.loss.get_or_insert_default(), *config.l2.get_or_insert(0.0));
        }
        if let Source::Generated(data, rows) = &mut self.source {
            *rows = data.is_small().then(|| read_back(driver, data, loss)).transpose()?;
        }
        Ok(Setup { problem: Problem::new(self.source, loss, l2)?, holdout: self.holdout })
    }
}

/// Refuses data whose numbers would leave the range of floats, or that has nothing to fit.
fn check_usable(rows: &Dataset, config: &Config) -> Result<()> {
    let target = &rows.table.target;
    require(
        rows.dim() <= MAX_DIM,
        "data",
        format!("has more than {MAX_DIM} features with its intercept"),
    )?;
    let spread = (0..rows.len()).map(|row| rows.target(row).abs()).fold(0.0, f64::max);
    if spread == 0.0 {
        return Err(Error::Input(format!(
            "the target {target:?} has one value in every row, so there is nothing to fit"
        )));
    }
    if !(1e-100..=1e100).contains(&spread) {
        return Err(Error::Input(format!(
            "the target {target:?} varies by {spread:e}; rescale it to between 1e-100 and 1e100"
        )));
    }
    if config.no_standardize {
        let size = largest(&rows.largest_values());
        require(
            (1e-9..=1e12).contains(&size),
            "no-standardize",
            format!("the largest feature value is {size:e}, and f32 gradients need 1e-9 to 1e12"),
        )?;
    }
    let coding = &rows.coding;
    match coding
        .centre
        .iter()
        .zip(&coding.gain)
        .position(|(centre, gain)| !(centre + gain).is_finite())
    {
        Some(j) => Err(Error::Input(format!(
            "the values of {:?} are too extreme to standardise",
            rows.parameter_name(j)
        ))),
        None => Ok(()),
    }
}
