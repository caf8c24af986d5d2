//! Every setting, declared once for the library, the flags and config files.

mod check;
mod command;
mod file;
mod value;

use std::path::PathBuf;

pub(crate) use check::{MAX_RUN_CELLS, MAX_STEPS};
pub use command::Command;
use command::Command::{
    Bench, Export, Floor, Predict, Saddle, Study, Sweep, Train, Variance, Wells,
};
pub use file::{RECIPES, Variant};
pub use value::Target;
use value::Value;

use crate::data::Spectrum;
use crate::data::file::{Decimal, Delimiter};
use crate::engine::Layout;
use crate::error::{Error, Result};
use crate::problem::{Loss, NoiseShape};
use crate::schedule::{BatchSchedule, LrSchedule, Sampling};

/// Describes one field of [`Config`], for building a command line.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    /// The field's name.
    pub name: &'static str,
    /// What stands for its value in help; empty for a switch.
    pub value: &'static str,
    /// What it does, and its default.
    pub help: &'static str,
    /// The heading that it belongs under.
    pub group: &'static str,
    /// The commands that use it.
    pub commands: &'static [Command],
}

impl Setting {
    /// Its name as a flag, without the dashes in front.
    pub fn flag(&self) -> String {
        self.name.replace('_', "-")
    }
}

macro_rules! settings {
    ($($group:literal { $(#[doc = $help:literal] $name:ident: $type:ty, $value:literal, $commands:expr;)+ })+) => {
        /// A job's settings, each named as its flag. What is left unset gets its default or is chosen
        /// from the problem; what a job would ignore is an error.
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct Config {
            $($(#[doc = $help] pub $name: $type,)+)+
            /// Variations of a `train` job, to be compared.
            pub variants: Vec<Variant>,
        }

        impl Config {
            /// Every setting.
            pub const SETTINGS: &[Setting] = &[
                $($(Setting { name: stringify!($name), value: $value, help: $help.trim_ascii(), group: $group, commands: $commands },)+)+
            ];

            fn assign(&mut self, name: &str, value: &toml::Value) -> Result<()> {
                let wrong = |reason| Error::setting(&name.replace('_', "-"), reason);
                match name.replace('-', "_").as_str() {
                    $($(stringify!($name) => self.$name = Value::parse(value).map_err(wrong)?,)+)+
                    _ => return Err(Error::Input(format!("there is no setting {name:?}"))),
                }
                Ok(())
            }

            /// The settings that are set, with their values.
            pub(crate) fn entries(&self) -> impl Iterator<Item = (&'static Setting, toml::Value)> + use<> {
                let values = [$($(self.$name.to_toml(),)+)+];
                Self::SETTINGS.iter().zip(values).filter_map(|(setting, value)| Some((setting, value?)))
            }
        }
    };
}

const GENERATED: &str = "Generated data";
const FILE: &str = "A file";
const ANY_PROBLEM: &[Command] = &[Study, Variance, Train, Sweep, Floor];
const GENERATING: &[Command] = &[Study, Variance, Train, Sweep, Floor, Export];
const READING: &[Command] = &[Study, Variance, Train, Sweep, Floor, Predict];
const SCHEDULED: &[Command] = &[Study, Train, Sweep];
const STEPPING: &[Command] = &[Study, Train, Sweep, Floor, Saddle, Wells];
const RANDOM: &[Command] = &[Study, Variance, Train, Sweep, Floor, Saddle, Wells];

settings! {
    "Generated data" {
        /// Rows, which take no memory (1e9)
        examples: Option<u64>, "N", GENERATING;
        /// Features (32)
        dim: Option<u64>, "D", &[Study, Variance, Train, Sweep, Floor, Export, Bench];
        /// Eigenvalues of the features' covariance: flat, power:A or a list (power:1)
        spectrum: Option<Spectrum>, "SPECTRUM", GENERATING;
        /// Standard deviation of the noise in the targets (0.5)
        label_noise: Option<f64>, "S", GENERATING;
        /// Picks the rows of generated data, or the held-out rows of a file (0)
        data_seed: Option<u64>, "SEED", GENERATING;
    }
    "A file" {
        /// A CSV, NPY, LIBSVM or Parquet file
        data: Option<PathBuf>, "FILE", READING;
        /// The column to predict, by name or position from 1 (the last)
        target: Option<String>, "COLUMN", ANY_PROBLEM;
        /// An NPY file that holds the targets
        target_file: Option<PathBuf>, "FILE", ANY_PROBLEM;
        /// Columns to leave out
        ignore: Vec<String>, "COLUMNS", ANY_PROBLEM;
        /// Columns to one-hot encode, whatever they hold
        categorical: Vec<String>, "COLUMNS", ANY_PROBLEM;
        /// The share of rows kept out of training, to measure loss on (0)
        holdout: Option<f64>, "FRACTION", SCHEDULED;
        /// Train in the file's own units
        no_standardize: bool, "", ANY_PROBLEM;
        /// Fit no intercept, and so centre nothing
        no_intercept: bool, "", ANY_PROBLEM;
        /// comma, semicolon, tab, pipe or space (detected)
        delimiter: Option<Delimiter>, "NAME", READING;
        /// The decimal mark: point or comma (detected)
        decimal: Option<Decimal>, "NAME", READING;
        /// Whether the table's first row names its columns (detected)
        header: Option<bool>, "true|false", READING;
        /// Lines above the table (detected)
        skip_lines: Option<u64>, "N", READING;
    }
    "Loss" {
        /// squared or logistic (squared)
        loss: Option<Loss>, "LOSS", GENERATING;
        /// Adds ½·l2·‖θ‖² to the loss, in training's coordinates and without the intercept (0)
        l2: Option<f64>, "WEIGHT", ANY_PROBLEM;
    }
    "Injected noise" {
        /// Minimise ½Σλθ² from θ = (1, …, 1), with --dim and --spectrum
        quadratic: bool, "", ANY_PROBLEM;
        /// Standard deviation of one example's gradient noise (1; 3 for the wells)
        gradient_noise: Option<f64>, "SIGMA", RANDOM;
        /// isotropic or hessian (isotropic)
        noise_shape: Option<NoiseShape>, "SHAPE", ANY_PROBLEM;
    }
    "Step" {
        /// Learning rate; a list, except in train (chosen from the spectrum and the batch size)
        lr: Vec<f64>, "RATE", STEPPING;
        /// Batch size; a list, except in train, in which 1..64 doubles from 1 to 64
        batch: Vec<u64>, "SIZE", RANDOM;
        /// Heavy-ball momentum (0)
        momentum: Option<f64>, "BETA", &[Study, Train, Sweep, Floor];
        /// Judge the mean of the later half of the iterates, not the last one
        average: bool, "", SCHEDULED;
        /// subset, replacement or epoch (subset)
        sampling: Option<Sampling>, "SAMPLER", ANY_PROBLEM;
    }
    "Schedules" {
        /// constant, power:ALPHA or power:ALPHA,T0, cosine, linear, step:FACTOR,EVERY, snr or snr:K
        lr_schedule: Option<LrSchedule>, "SCHEDULE", SCHEDULED;
        /// Steps over which the learning rate rises to its scheduled value (0)
        warmup: Option<u64>, "STEPS", SCHEDULED;
        /// constant, linear:FINAL, step:FACTOR,EVERY, snr or snr:K
        batch_schedule: Option<BatchSchedule>, "SCHEDULE", SCHEDULED;
        /// Where a batch schedule stops (all rows; 65536 for snr, unless only B is to reach a target)
        max_batch: Option<u64>, "SIZE", SCHEDULED;
    }
    "Length" {
        /// Steps to take; with a target, the most to take (1000 in train without a target)
        steps: Option<u64>, "N", STEPPING;
        /// Passes over the data to take; with a target, the most to take
        epochs: Option<f64>, "N", SCHEDULED;
        /// The excess loss to reach, in the loss's units or as a percentage of the minimum loss
        target_excess: Option<Target>, "EXCESS", SCHEDULED;
        /// Independent runs of each setting (1 in train, 16 in sweep and study, else chosen)
        replicas: Option<u64>, "N", STEPPING;
        /// Steps between rows of the trace (about 40 rows, closer at the start)
        log_every: Option<u64>, "STEPS", &[Study, Train];
    }
    "Measuring" {
        /// Where to measure: start, optimum or a model.json (start)
        at: Option<String>, "POINT", &[Variance];
        /// Generated examples behind each measurement of σ² (chosen to cost little)
        probe_examples: Option<u64>, "N", &[Study, Variance, Train];
        /// Seconds for a step and for an example on another machine, in place of timing this one
        step_cost: Vec<f64>, "FIXED,PER_EXAMPLE", SCHEDULED;
        /// A model.json that train saved
        model: Option<PathBuf>, "FILE", &[Predict];
        /// Workloads to time (all)
        workload: Vec<String>, "NAMES", &[Bench];
        /// Sources to time: generated, stored, injected (all)
        source: Vec<String>, "NAMES", &[Bench];
        /// Time the chosen layouts, and not their neighbours
        chosen_only: bool, "", &[Bench];
    }
    "Device" {
        /// Picks the batches, not the rows (0)
        seed: Option<u64>, "SEED", &[Study, Variance, Train, Sweep, Floor, Saddle, Wells, Bench];
        /// A number from `noisescale adapters`, a back end such as gl, or part of a name (the best)
        adapter: Option<String>, "NAME", &[Study, Variance, Train, Sweep, Floor, Saddle, Wells, Export, Bench];
        /// The training kernel's shape, as features=N,examples=N,units=N,rates=N,block=N (chosen)
        layout: Option<Layout>, "LAYOUT", &[Study, Train, Sweep, Floor, Saddle, Wells, Bench];
    }
}

impl Config {
    /// Sets a field from text, as its flag would: also in the variants that have their own.
    pub fn set(&mut self, name: &str, text: &str) -> Result<()> {
        for Variant { changes, .. } in &mut self.variants {
            if changes.entries().any(|(setting, _)| setting.name == name || setting.flag() == name)
            {
                changes.set(name, text)?;
            }
        }
        self.assign(name, &text.into())
    }

    /// The settings that `command` uses, for running it as part of another.
    pub(crate) fn only_for(&self, command: Command) -> Result<Self> {
        let mut kept = Self::default();
        self.entries()
            .filter(|(setting, _)| setting.commands.contains(&command))
            .try_for_each(|(setting, value)| kept.assign(setting.name, &value))?;
        Ok(kept)
    }

    /// A shell command that runs these settings, without those that are defaults everywhere.
    pub(crate) fn command_line(&self, command: Command) -> String {
        const DEFAULTS: &str = "examples=1000000000 dim=32 spectrum=power:1 label_noise=0.5 data_seed=0 loss=squared l2=0.0 \
            gradient_noise=1.0 noise_shape=isotropic momentum=0.0 sampling=subset lr_schedule=constant batch_schedule=constant seed=0";
        // On a file, even a default step setting turns the default fit off.
        let may_fit = self.data.is_some() && self.lr.is_empty() && self.batch.is_empty();
        let is_default = |(setting, value): &(&Setting, toml::Value)| {
            !(may_fit && matches!(setting.group, "Step" | "Schedules"))
                && DEFAULTS.split(' ').any(|default| {
                    default.split_once('=') == Some((setting.name, &value::text(value)))
                })
        };
        let flag = |(setting, value): (&Setting, toml::Value)| {
            let text = value::text(&value);
            let quoted = shlex::try_quote(&text).unwrap_or_default();
            match setting.value {
                "" => format!(" --{}", setting.flag()),
                _ if text.starts_with('-') => format!(" --{}={quoted}", setting.flag()),
                _ => format!(" --{} {quoted}", setting.flag()),
            }
        };
        format!(
            "noisescale {}{}",
            command.name(),
            self.entries().filter(|entry| !is_default(entry)).map(flag).collect::<String>()
        )
    }
}

#[cfg(test)]
mod tests;
