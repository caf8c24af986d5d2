//! The folder of `--out`, checked before the work starts.

use std::fs;
use std::path::{Path, PathBuf};

use clap::ArgMatches;
use noisescale::{Error, Report, Result, Status};

use super::flags::is_set;

const CHECKPOINT: &str = "checkpoint.msgpack";

pub struct Folder {
    path: PathBuf,
    pub resumes: bool,
    had_checkpoint: bool,
    is_new: bool,
}

pub fn refuse(reason: String) -> Error {
    Error::Setting { flag: "out".into(), reason }
}

/// Makes `folder` if need be, and sees that it takes files.
pub fn check_writable(folder: &Path) -> Result<()> {
    let tried = fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
    tried
        .map(drop)
        .map_err(|error| refuse(format!("cannot write in {}: {error}", folder.display())))
}

/// Refuses to replace one of the job's inputs, or any file unless asked to.
pub fn check_replaceable(file: &Path, asked: bool, inputs: &[PathBuf]) -> Result<()> {
    let Ok(real) = file.canonicalize() else { return Ok(()) };
    match () {
        () if inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == real)) => {
            Err(refuse(format!("{} is an input of this job", file.display())))
        }
        () if !real.is_file() => Err(refuse(format!("{} is not a plain file", file.display()))),
        () if !asked => Err(refuse(format!(
            "{} exists; choose another place, or add --overwrite",
            file.display()
        ))),
        () => Ok(()),
    }
}

impl Folder {
    /// The folder that `--out` names or, without one, a fresh one.
    pub fn claim(matches: &ArgMatches, inputs: &[PathBuf]) -> Result<Self> {
        let Some(path) = matches.get_one::<PathBuf>("out").cloned() else { return Self::fresh() };
        let (resume, overwrite) = (is_set(matches, "resume"), is_set(matches, "overwrite"));
        let had_checkpoint = path.join(CHECKPOINT).exists();
        let folder = Self {
            resumes: resume && had_checkpoint,
            had_checkpoint,
            is_new: !path.exists(),
            path,
        };
        if resume && !folder.resumes && folder.path.join("result.json").exists() {
            return Err(refuse(format!(
                "the job in {} has finished, so there is nothing to resume",
                folder.path.display()
            )));
        }
        if had_checkpoint && !resume && !overwrite {
            return Err(refuse(format!(
                "{} holds an unfinished job; add --resume or --overwrite",
                folder.path.display()
            )));
        }
        Report::FILES.iter().try_for_each(|name| {
            check_replaceable(&folder.path.join(name), overwrite || folder.resumes, inputs)
        })?;
        check_writable(&folder.path).map(|()| folder)
    }

    fn fresh() -> Result<Self> {
        for number in 1.. {
            let path = PathBuf::from(format!("noisescale-study-{number}"));
            match fs::create_dir(&path) {
                Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {}
                Err(error) => {
                    return Err(refuse(format!(
                        "is needed, since {} cannot be made here: {error}",
                        path.display()
                    )));
                }
                Ok(()) => {
                    return Ok(Self { path, resumes: false, had_checkpoint: false, is_new: true });
                }
            }
        }
        unreachable!("the numbers never end")
    }

    pub fn checkpoint(&self) -> PathBuf {
        self.path.join(CHECKPOINT)
    }

    /// Writes the report, and says where it is.
    pub fn save(&self, report: &Report) -> Result<String> {
        let replaces = self.path.join("result.json").exists();
        let written = report.save(&self.path)?;
        // What is left of an earlier result would pass for a part of this one.
        let stale = Report::FILES.iter().filter(|name| replaces && !written.contains(name));
        stale.for_each(|name| _ = fs::remove_file(self.path.join(name)));
        let page = self.path.join("report.html");
        if report.status() == Status::Interrupted && self.checkpoint().exists() {
            return Ok(format!(
                "Partial report: {}. To go on, add --resume --out {}",
                page.display(),
                self.path.display()
            ));
        }
        _ = fs::remove_file(self.checkpoint());
        Ok(format!("Report: {}", page.display()))
    }

    /// A job that was refused leaves nothing behind to stand in the way of the next try.
    pub fn abandon(&self, error: &Error) {
        if !self.had_checkpoint && matches!(error, Error::Setting { .. } | Error::Input(_)) {
            _ = fs::remove_file(self.checkpoint());
        }
        if self.is_new {
            _ = fs::remove_dir(&self.path);
        }
    }
}
