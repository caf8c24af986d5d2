//! Results and work survive mistakes, signals and failing output.
#![cfg(unix)]

use std::process::{Child, Stdio};

use crate::support::*;

const TRAIN: &str = "train --data sample.csv --batch 16 --lr 0.1 --lr-schedule snr --average --steps 4e5 --replicas 128";

fn underway(desk: &Desk, words: &str) -> Child {
    let child = desk
        .command(&format!("{words} --out job --json"))
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    await_progress(&desk.path("job/checkpoint.msgpack"));
    child
}

#[test]
fn a_killed_job_resumes_to_the_same_numbers() {
    for words in [TRAIN, "sweep --target-excess 4e-4 --batch 16..256 --replicas 48"] {
        let desk = Desk::new();
        let mut child = underway(&desk, words);
        child.kill().unwrap();
        assert_eq!(child.wait().unwrap().code(), None, "the job ended before it could be killed");
        assert!(desk.refusal(&format!("{words} --out job")).contains("--resume"));
        assert!(desk.refusal(&format!("{words} --seed 1 --out job --resume")).contains("seed"));
        assert_eq!(
            untimed(desk.json(&format!("{words} --out job --resume"))),
            untimed(desk.json(words))
        );
        assert!(!desk.path("job/checkpoint.msgpack").exists());
    }
}

#[test]
fn a_signal_ends_the_job_with_partial_results_and_changed_data_cannot_resume_it() {
    for signal in ["INT", "TERM"] {
        let (desk, words) = (Desk::new(), format!("{TRAIN} --steps 1e9"));
        let (child, checkpoint) = (underway(&desk, &words), desk.path("job/checkpoint.msgpack"));
        // On a slow machine the first save holds only step 0.
        let first = std::fs::read(&checkpoint).unwrap();
        await_checkpoint(&checkpoint, |bytes| bytes != first);
        ended(
            desk.program("sh", &format!("-c 'kill -{signal} {}'", child.id())).output().unwrap(),
            0,
        );
        let result = parse(&ended(child.wait_with_output().unwrap(), 130)[0]);
        assert!(result["status"] == "interrupted" && number(&last(&result["trace"])["step"]) > 0.0);
        assert_eq!(parse(&desk.read("job/result.json")), result);
        desk.write("sample.csv", desk.read("sample.csv") + "1,2,3,4,5\n");
        assert!(desk.refusal(&format!("{words} --out job --resume")).contains("different data"));
    }
}

#[test]
fn nothing_is_overwritten_unless_asked() {
    let desk = Desk::new();
    desk.run("train --steps 3 --out job", 0);
    let first = desk.read("job/result.json");
    assert!(desk.refusal("train --steps 4e9 --out job").contains("--overwrite"));
    assert!(
        desk.refusal("variance --at job/model.json --out job --overwrite").contains("is an input")
    );
    desk.refusal("train --batch 0 --out job --overwrite");
    assert_eq!(desk.read("job/result.json"), first);
    desk.run("variance --batch 2 --out job --overwrite", 0);
    assert!(desk.path("job/variance.csv").exists() && !desk.path("job/model.json").exists());
    assert!(desk.refusal("export --examples 9 --out sample.csv").contains("--overwrite"));
}

#[test]
fn an_unusable_folder_is_refused_before_the_work_and_a_refused_job_leaves_none() {
    let desk = Desk::new();
    assert!(desk.refusal("train --steps 4e9 --out sample.csv/job").contains("--out"));
    desk.refusal("sweep --target-excess 1e9 --out job");
    assert!(!desk.path("job").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_or_closed_pipe_is_an_error_and_the_folder_is_still_written() {
    let desk = Desk::new();
    let full = std::fs::File::create("/dev/full").unwrap();
    assert!(
        ended(desk.command("train --steps 3 --out job").stdout(full).output().unwrap(), 1)[1]
            .contains("No space left")
    );
    assert!(desk.path("job/report.html").exists());
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert!(
        ended(desk.command("export --examples 1e5").stdout(writer).output().unwrap(), 1)[1]
            .contains("Broken pipe")
    );
    // A limit on file sizes would also strike a driver's memory, and `predict` opens none.
    desk.run("export --examples 1e4 --out rows.csv", 0);
    let predict = "predict --model job/model.json --data rows.csv --out sample.csv --overwrite";
    let script = format!("trap '' XFSZ; ulimit -f 64; exec \"$0\" {predict}");
    let limited = desk.program("sh", "-c").args([&script, BINARY]).output();
    assert!(ended(limited.unwrap(), 1)[1].contains("cannot write sample.csv"));
    assert_eq!(desk.read("sample.csv"), std::fs::read_to_string(SAMPLE).unwrap());
}
