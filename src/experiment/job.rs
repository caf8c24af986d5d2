//! The library's front door: settings in, an outcome out.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use super::export::RowFormat;
use super::journal::{Checkpoint, Fingerprint, Journal};
use super::lab::{Lab, Progress};
use super::outcome::{Outcome, Status, Timing};
use super::setup::{Described, read_table};
use super::summary::ProblemSummary;
use super::{bench, export, floor, predict, saddle, study, sweep, train, variance, wells};
use crate::config::{Command, Config};
use crate::data::table::Table;
use crate::engine::{Alone, Driver, Engine, Storage, Team};
use crate::error::{Result, require};
use crate::gpu::Gpu;
use crate::schedule::Custom;

/// One job: its settings, and optionally the caller's own data, schedule, device and hooks.
#[must_use]
pub struct Job<'a> {
    config: Config,
    table: Option<Arc<Table>>,
    schedule: Option<Custom>,
    gpu: Option<Gpu>,
    observer: Box<dyn Fn(Progress) + 'a>,
    cancel: Arc<AtomicBool>,
    checkpoint: Option<Checkpoint>,
    team: &'a dyn Team,
}

impl<'a> Job<'a> {
    /// A job with these settings.
    pub fn new(config: Config) -> Self {
        Self {
            config,
            table: None,
            schedule: None,
            gpu: None,
            observer: Box::new(|_| ()),
            cancel: Arc::default(),
            checkpoint: None,
            team: &Alone,
        }
    }

    /// Works on the caller's own rows, which are standardised and given an intercept as a file's are.
    pub fn data(self, table: impl Into<Arc<Table>>) -> Self {
        Self { table: Some(table.into()), ..self }
    }

    /// Gives [`Job::train`] the learning rate and batch size of each step t = 0, 1, …
    pub fn schedule(self, schedule: impl Fn(u64) -> (f64, u64) + Send + Sync + 'static) -> Self {
        Self { schedule: Some(Arc::new(schedule)), ..self }
    }

    /// Runs on this device. Sharing one between jobs saves opening it for each.
    pub fn gpu(self, gpu: Gpu) -> Self {
        Self { gpu: Some(gpu), ..self }
    }

    /// Calls `observer` as the job advances.
    pub fn observer(self, observer: impl Fn(Progress) + 'a) -> Self {
        Self { observer: Box::new(observer), ..self }
    }

    /// Ends the job soon after `cancel` becomes true, with the results so far.
    pub fn cancel(self, cancel: Arc<AtomicBool>) -> Self {
        Self { cancel, ..self }
    }

    /// Saves the job's state to `path` as it goes and, if `resume`, first continues from what is there.
    pub fn checkpoint(self, path: impl Into<PathBuf>, resume: bool) -> Self {
        Self { checkpoint: Some(Checkpoint { path: path.into(), resume }), ..self }
    }

    /// Shares the work with other processes that run the same job.
    pub fn team(self, team: &'a dyn Team) -> Self {
        Self { team, ..self }
    }

    /// Runs the variance, training, sweep and schedule experiments on one problem.
    pub fn study(self) -> Result<Outcome<study::Study>> {
        self.run(Command::Study, study::run)
    }

    /// Measures the variance of batch gradients against the batch size.
    pub fn variance(self) -> Result<Outcome<variance::Variance>> {
        self.run(Command::Variance, variance::run)
    }

    /// Trains under one schedule, measuring loss and noise on the way.
    pub fn train(self) -> Result<Outcome<train::Training>> {
        require(self.config.variants.is_empty(), "config", "has variants, which `compare` runs")?;
        self.run(Command::Train, train::run)
    }

    /// Trains each of the config's variants.
    pub fn compare(self) -> Result<Outcome<train::Comparison>> {
        require(!self.config.variants.is_empty(), "config", "has no variants to compare")?;
        self.run(Command::Train, train::compare)
    }

    /// Finds each batch size's best learning rate, and the critical batch size.
    pub fn sweep(self) -> Result<Outcome<sweep::Sweep>> {
        self.run(Command::Sweep, sweep::run)
    }

    /// Measures the stationary cloud at constant learning rates.
    pub fn floor(self) -> Result<Outcome<floor::Floor>> {
        self.run(Command::Floor, floor::run)
    }

    /// Measures how soon noise carries runs off a saddle.
    pub fn saddle(self) -> Result<Outcome<saddle::Saddle>> {
        self.run(Command::Saddle, saddle::run)
    }

    /// Measures how noise shares runs between a flat and a sharp minimum.
    pub fn wells(self) -> Result<Outcome<wells::Wells>> {
        self.run(Command::Wells, wells::run)
    }

    /// Checks and times the kernels.
    pub fn bench(mut self) -> Result<Outcome<bench::Bench>> {
        let started = Instant::now();
        self.check(Command::Bench)?;
        let driver = self.driver()?;
        let result = bench::run(&driver, &mut self.config, &self.observer)?;
        let interrupted = result.status == Status::Interrupted;
        Ok(Outcome {
            interrupted,
            ..Outcome::new(
                Command::Bench,
                self.config,
                Some(driver.gpu.adapter().clone()),
                started,
                result,
            )
        })
    }

    /// Applies a saved model to a file.
    pub fn predict(self) -> Result<Outcome<predict::Predictions>> {
        let started = Instant::now();
        self.check(Command::Predict)?;
        let (result, warning) = predict::run(&self.config)?;
        Ok(Outcome {
            warnings: warning.into_iter().collect(),
            ..Outcome::new(Command::Predict, self.config, None, started, result)
        })
    }

    /// Writes a generated dataset, with the target as its last column.
    pub fn export(
        mut self,
        format: RowFormat,
        out: &mut dyn Write,
    ) -> Result<Outcome<export::Exported>> {
        let started = Instant::now();
        self.check(Command::Export)?;
        let (data, driver) = (export::dataset(&mut self.config)?, self.driver()?);
        export::write(&driver, &data, *self.config.loss.get_or_insert_default(), format, out)?;
        let result = export::Exported { rows: data.examples, columns: data.spectrum.len() + 1 };
        Ok(Outcome::new(
            Command::Export,
            self.config,
            Some(driver.gpu.adapter().clone()),
            started,
            result,
        ))
    }

    fn check(&self, command: Command) -> Result<()> {
        let config = &self.config;
        require(
            self.table.is_none() || config.data.is_none(),
            "data",
            "conflicts with the caller's own rows",
        )?;
        if self.schedule.is_some() {
            let unscheduled = config.lr.is_empty()
                && config.batch.is_empty()
                && config.entries().all(|(setting, _)| setting.group != "Schedules");
            require(
                command == Command::Train && unscheduled,
                "lr-schedule",
                "a caller's own schedule is for `train`, in place of every rate, batch and schedule",
            )?;
        }
        config.check(command, self.table.is_some() || config.data.is_some())
    }

    fn driver(&mut self) -> Result<Driver> {
        let gpu = self.gpu.take().map_or_else(
            || Gpu::open_nth(self.config.adapter.as_deref(), self.team.local_rank()),
            Ok,
        )?;
        Ok(Driver::new(gpu, self.cancel.clone()))
    }

    fn run<T>(
        mut self,
        command: Command,
        experiment: fn(&Lab, &mut Config) -> Result<T>,
    ) -> Result<Outcome<T>> {
        let started = Instant::now();
        self.check(command)?;
        let seed = *self.config.seed.get_or_insert(0);
        (self.observer)(Progress { task: Progress::PREPARING, fraction: 0.0 });
        let table = read_table(&self.config)?.or(self.table.take());
        let read_seconds = started.elapsed().as_secs_f64();
        let described = Described::new(command, &mut self.config, table)?;
        let driver = self.driver()?;
        let (mut config, adapter) = (self.config, driver.gpu.adapter().clone());
        let compared = self.checkpoint.is_some() || self.team.size() > 1;
        let fingerprint = Fingerprint {
            // The data's own fingerprint stands for its path, which may differ between machines.
            config: Config { data: None, target_file: None, adapter: None, ..config.clone() }
                .to_toml(command),
            data: described.table().filter(|_| compared).map_or(0, Fingerprint::of_table),
            adapter: format!("{} on {}", adapter.name, adapter.backend),
        };
        fingerprint.check_team(self.team)?;
        let setup = described.solve(&mut config, &driver)?;
        let lab = Lab {
            engine: Engine::new(
                &driver,
                self.team,
                &setup.problem,
                seed,
                Storage::best_for(&driver.gpu),
            )?,
            problem: &setup.problem,
            holdout: setup.holdout.as_ref(),
            custom_schedule: self.schedule,
            journal: Journal::open(self.checkpoint, fingerprint, self.team)?,
            observer: &self.observer,
            warnings: Default::default(),
            interrupted: false.into(),
        };
        let (problem, setup_seconds) =
            (Some(ProblemSummary::new(&setup, &config)), started.elapsed().as_secs_f64());
        lab.progress(command.name(), 0.0);
        let result = experiment(&lab, &mut config)?;
        let timing =
            Timing { seconds: started.elapsed().as_secs_f64(), setup_seconds, read_seconds };
        Ok(Outcome {
            command,
            config,
            adapter: Some(adapter),
            timing,
            warnings: lab.warnings.take(),
            problem,
            interrupted: lab.interrupted.get(),
            result,
        })
    }
}
