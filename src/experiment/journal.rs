//! Checkpoints. A job is a sequence of stages, each a piece of plain state that rounds advance.
//! What happens between stages is deterministic, so a resumed job replays it from the saved states.

use std::cell::RefCell;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::data::table::{Table, Values};
use crate::engine::Team;
use crate::error::{Error, Result};
use crate::files::write_bytes;

const FORMAT_VERSION: u32 = 1;
const INTERVAL: Duration = Duration::from_millis(500);

/// What must be the same for two processes, or two starts, to be doing the same job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Fingerprint {
    pub config: String,
    pub data: u64,
    pub adapter: String,
}

impl Fingerprint {
    pub fn of_table(table: &Table) -> u64 {
        let mut hasher = Xxh3::new();
        hasher.update(match &table.values {
            Values::F32(values) => bytemuck::cast_slice(values),
            Values::F64(values) => bytemuck::cast_slice(values),
        });
        hasher.update(bytemuck::cast_slice(&table.targets));
        hasher.update(&encode(&table.features));
        hasher.digest()
    }

    fn difference(&self, other: &Self) -> Option<String> {
        let missing = |a: &Self, b: &Self| {
            a.config
                .lines()
                .find(|line| !b.config.lines().any(|other| other == *line))
                .map(String::from)
        };
        match missing(self, other).or_else(|| missing(other, self)) {
            _ if self == other => None,
            Some(line) => Some(format!("a different config (see `{line}`)")),
            None if self.data != other.data => Some("different data".into()),
            None if self.adapter != other.adapter => {
                Some(format!("a different adapter ({})", other.adapter))
            }
            None => Some("a different config".into()),
        }
    }

    /// Refuses a team whose processes were given different jobs.
    pub fn check_team(&self, team: &dyn Team) -> Result<()> {
        let all = team
            .exchange(&encode(self))
            .iter()
            .map(|bytes| decode(bytes))
            .collect::<Result<Vec<Self>>>()?;
        match all
            .iter()
            .enumerate()
            .find_map(|(rank, other)| Some((rank, all[0].difference(other)?)))
        {
            Some((rank, difference)) => {
                Err(Error::Input(format!("rank {rank} has {difference} from rank 0")))
            }
            None => Ok(()),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Stage {
    done: bool,
    #[serde(with = "serde_bytes")]
    state: Vec<u8>,
    checksum: u64,
}

impl Stage {
    fn new(done: bool, state: &impl Serialize) -> Self {
        let state = encode(state);
        Self { done, checksum: xxh3_64(&state), state }
    }
}

#[derive(Serialize, Deserialize)]
struct Saved {
    format_version: u32,
    fingerprint: Fingerprint,
    stages: Vec<Stage>,
}

/// Where a job keeps its checkpoint, and whether it continues from one.
#[derive(Clone, Debug)]
pub(super) struct Checkpoint {
    pub path: PathBuf,
    pub resume: bool,
}

struct Log {
    saved: Saved,
    next_stage: usize,
    next_save: Instant,
}

pub(super) struct Journal {
    /// `None` where nothing is saved, as in every process but the first.
    path: Option<PathBuf>,
    log: RefCell<Log>,
}

impl Journal {
    pub fn open(
        checkpoint: Option<Checkpoint>,
        fingerprint: Fingerprint,
        team: &dyn Team,
    ) -> Result<Self> {
        let mut saved = Saved { format_version: FORMAT_VERSION, fingerprint, stages: Vec::new() };
        if let Some(Checkpoint { path, resume: true }) = &checkpoint {
            let refuse =
                |reason: String| Error::setting("resume", format!("{} {reason}", path.display()));
            let bytes = if team.rank() == 0 {
                std::fs::read(path).map_err(|error| refuse(format!("cannot be read: {error}")))?
            } else {
                Vec::new()
            };
            let intact = |earlier: &Saved| {
                earlier.format_version == FORMAT_VERSION
                    && earlier.stages.iter().all(|stage| xxh3_64(&stage.state) == stage.checksum)
            };
            let earlier = decode(&team.agree(&bytes))
                .ok()
                .filter(intact)
                .ok_or_else(|| refuse("is damaged, or from a later version".into()))?;
            if let Some(difference) = saved.fingerprint.difference(&earlier.fingerprint) {
                return Err(refuse(format!("was saved with {difference}")));
            }
            saved = earlier;
        }
        let path = checkpoint.map(|checkpoint| checkpoint.path).filter(|_| team.rank() == 0);
        let journal = Self {
            path,
            log: RefCell::new(Log { saved, next_stage: 0, next_save: Instant::now() }),
        };
        journal.save(None)?;
        Ok(journal)
    }

    /// Calls `round` until it returns true, and gives the state and whether that happened. A round
    /// that is interrupted must leave a state from which it can be run again.
    pub fn stage<S: Serialize + DeserializeOwned>(
        &self,
        start: impl FnOnce() -> Result<S>,
        mut round: impl FnMut(&mut S) -> Result<bool>,
    ) -> Result<(S, bool)> {
        let (mut state, mut done) = {
            let log = self.log.borrow();
            log.saved.stages.get(log.next_stage).map_or_else(
                || Ok((start()?, false)),
                |stage| decode(&stage.state).map(|state| (state, stage.done)),
            )?
        };
        while !done {
            let outcome = round(&mut state);
            done = matches!(outcome, Ok(true));
            let due = outcome.is_err() || Instant::now() >= self.log.borrow().next_save;
            if self.path.is_some() && (due || done) {
                self.record(Stage::new(done, &state), due)?;
            }
            match outcome {
                Err(Error::Interrupted) => return Ok((state, false)),
                other => other?,
            };
        }
        self.log.borrow_mut().next_stage += 1;
        Ok((state, true))
    }

    fn record(&self, stage: Stage, save: bool) -> Result<()> {
        let (started, mut log) = (Instant::now(), self.log.borrow_mut());
        let index = log.next_stage;
        log.saved.stages.truncate(index);
        log.saved.stages.push(stage);
        drop(log);
        if save { self.save(Some(started)) } else { Ok(()) }
    }

    fn save(&self, started: Option<Instant>) -> Result<()> {
        let (Some(path), mut log) = (&self.path, self.log.borrow_mut()) else { return Ok(()) };
        write_bytes(path, &encode(&log.saved))?;
        // A large state is saved less often, so that saving never takes much of the time.
        log.next_save = Instant::now()
            + INTERVAL.max(started.map_or(Duration::ZERO, |started| 30 * started.elapsed()));
        Ok(())
    }
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec_named(value).expect("plain state serialises")
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    rmp_serde::from_slice(bytes)
        .map_err(|error| Error::Input(format!("saved state does not fit this job: {error}")))
}
