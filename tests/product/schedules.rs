use serde_json::Value;

use crate::support::*;

fn end(flags: &str) -> Value {
    last(&json(&format!("train {flags}"))["trace"]).clone()
}

const RULE: &str = "--lr 1 --batch 16 --batch-schedule snr --replicas 16";

#[test]
fn the_snr_rule_reaches_its_target_on_half_the_examples_of_any_constant_setting() {
    let result = json(&format!("train {RULE} --target-excess 1e-4"));
    let (trace, end) = (list(&result["trace"]), last(&result["trace"]));
    assert_eq!(result["status"], "reached");
    assert!(number(&end["step"]) <= 160.0 && number(&end["examples"]) <= 200_000.0, "{end}");
    let doublings = trace.iter().filter(|row| row["decision"] == "raise_batch").count();
    assert_eq!(end["batch"], 16 << doublings);
}

#[test]
fn the_snr_rule_also_wins_on_other_problems() {
    for problem in [
        "--spectrum power:0.5 --target-excess 1e-4",
        "--dim 8 --target-excess 1e-4",
        "--label-noise 2 --target-excess 1e-3",
    ] {
        let constant = json(&format!("sweep {problem} --batch 16,64"));
        let (steered, thrifty) =
            (end(&format!("{RULE} {problem}")), &constant["most_data_efficient"]);
        assert!(
            number(&steered["examples"]) < number(&thrifty["examples"]),
            "{problem}: {steered} against {thrifty}"
        );
    }
}

#[test]
fn lowering_the_rate_by_snr_keeps_improving_for_every_seed() {
    for flags in ["--seed 0", "--seed 1", "--seed 2", "--seed 3", "--seed 4", "--momentum 0.9"] {
        let result = json(&format!(
            "train --batch 16 --lr-schedule snr --steps 20000 --log-every 2000 {flags}"
        ));
        let excess = |step| {
            number(
                &list(&result["trace"]).iter().find(|row| row["step"] == step).unwrap()["excess"],
            )
        };
        // No estimator beats d·s²/2n, which is 0.25/t here.
        assert!(
            excess(2000) < 4.0 / 2000.0 && excess(20_000) < 4.0 / 20_000.0,
            "{flags}: {} and {}",
            excess(2000),
            excess(20_000)
        );
    }
}

#[test]
fn with_both_rules_the_batch_rises_and_then_the_rate_falls() {
    let result = json(
        "train --batch 16 --batch-schedule snr --max-batch 128 --lr-schedule snr --momentum 0.5 --steps 2000 --replicas 4",
    );
    let mut decisions: Vec<&str> =
        list(&result["trace"]).iter().filter_map(|row| row["decision"].as_str()).collect();
    decisions.dedup();
    assert_eq!(decisions, ["raise_batch", "lower_rate"]);
    assert!(number(&last(&result["trace"])["excess"]) < 1e-4);
}

#[test]
fn raising_the_batch_matches_lowering_the_rate_example_for_example() {
    let shared = "--dim 8 --lr 0.02 --batch 4 --replicas 2048";
    let lowered = end(&format!("{shared} --lr-schedule step:0.125,1600 --steps 3200"));
    let raised = end(&format!("{shared} --batch-schedule step:8,1600 --steps 1800"));
    assert_eq!(lowered["examples"], raised["examples"]);
    // Each has a standard error of 1.3%.
    assert_near(&raised["excess"], number(&lowered["excess"]), 0.06);
}

#[test]
fn tail_averaging_goes_under_the_floor() {
    let flags = "--lr 0.5 --batch 16 --steps 4000 --replicas 64";
    // The mean of n examples' worth of iterates has an excess near d·s²/2n, with n a little over half.
    assert_near(&end(&format!("{flags} --average"))["excess"], 4.0 / 36_000.0, 0.2);
    assert!(number(&end(flags)["excess"]) > 5e-3);
}

#[test]
fn only_robbins_monro_rates_converge() {
    let result = json("run robbins-monro");
    let variants = list(&result["variants"]);
    for row in variants.iter().flat_map(|variant| &list(&variant["trace"])[1..]) {
        assert_agrees(row, "excess", number(&row["excess_theory"]), 4.5);
    }
    let fall = |variant: &Value| {
        let earlier = list(&variant["trace"]).iter().find(|row| row["step"] == 1024).unwrap();
        number(&last(&variant["trace"])["excess"]) / number(&earlier["excess"])
    };
    let [hovers, converges, stalls] = [0, 2, 4].map(|place| &variants[place]);
    assert!(fall(hovers) > 0.85 && fall(converges) < 0.2 && fall(stalls) > 0.9);
    assert!(number(&last(&stalls["trace"])["excess"]) > 0.05);
    let met: Vec<bool> = variants
        .iter()
        .map(|variant| {
            variant["robbins_monro"].as_object().unwrap().values().all(|holds| holds == true)
        })
        .collect();
    assert_eq!(met, [false, false, true, true, false]);
}
