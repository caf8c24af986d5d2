//! The commands whose result is a file of rows.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::ArgMatches;
use noisescale::settings::Command;
use noisescale::{Job, Result, RowFormat, Status, write_atomically};

use super::console::{complain, print};
use super::folder::{check_replaceable, check_writable, refuse};

pub fn write(
    command: Command,
    job: Job,
    matches: &ArgMatches,
    inputs: &[PathBuf],
) -> Result<Status> {
    let (out, json) = (matches.get_one::<PathBuf>("out"), matches.get_flag("json"));
    let extension = out
        .and_then(|out| out.extension()?.to_str())
        .map(str::to_lowercase)
        .filter(|extension| ["csv", "npy"].contains(&extension.as_str()));
    let asked = matches.try_get_one::<String>("format").unwrap_or_default().map(String::as_str);
    let format = if command == Command::Predict {
        "csv"
    } else {
        asked.or(extension.as_deref()).unwrap_or("csv")
    };
    if extension.as_ref().is_some_and(|extension| extension != format) {
        return Err(refuse(format!(
            "the rows are written as {format}, which the file's name contradicts"
        )));
    }
    let stem = if command == Command::Predict { "predictions" } else { "data" };
    let file = out.map(|out| {
        if extension.is_some() { out.clone() } else { out.join(format!("{stem}.{format}")) }
    });
    if let Some(file) = &file {
        check_replaceable(file, matches.get_flag("overwrite"), inputs)?;
        check_writable(&Path::new(".").join(file).with_file_name(""))?;
    }
    let mut document = String::new();
    if command == Command::Predict {
        let outcome = job.predict()?;
        outcome.warnings.iter().for_each(|warning| complain(&format!("Warning: {warning}.")));
        if json {
            document = outcome.to_json();
        }
        if file.is_some() || !json {
            deliver(file.as_deref(), |out| outcome.result.write_csv(out))?;
        }
    } else if json && file.is_none() {
        return Err(refuse("is needed for the rows, since --json takes stdout".into()));
    } else {
        let format = if format == "npy" { RowFormat::Npy } else { RowFormat::Csv };
        deliver(file.as_deref(), |out| {
            job.export(format, out).map(|outcome| document = outcome.to_json())
        })?;
    }
    print(if json { &document } else { "" }).map(|()| Status::Completed)
}

fn deliver(file: Option<&Path>, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    match file {
        Some(file) => write_atomically(file, write),
        None => write(&mut std::io::stdout().lock()),
    }
}
