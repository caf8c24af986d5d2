//! The batch-size trade-off.

use super::chart::{Axis, CellValue, Chart, HeatCell, Mark, Series};
use super::findings::{Findings, TextTable, series};
use super::tidy::Files;
use super::words::{about, count, duration, number, percent, prediction};
use crate::experiment::outcome::Status;
use crate::experiment::sweep::{BestSetting, CriticalBatch, Knee, Sweep, SweepCell};

pub(super) fn findings(result: &Sweep) -> Findings {
    let mut findings = Findings::default();
    let cells = |best: &BestSetting| {
        let (residual, steps, theory) = (
            best.residual.map_or(number(None), percent),
            count(best.steps),
            count(best.steps_theory),
        );
        [
            count(best.batch),
            number(best.lr),
            steps,
            theory,
            residual,
            count(best.examples),
            duration(best.seconds),
            number(best.holdout_loss),
        ]
    };
    let title = format!("To an excess loss of {}", number(result.critical.target_excess));
    findings.tables.push(TextTable::new(
        title,
        ["B", "best η", "steps", "predicted", "off the fit", "examples", "time", "held-out loss"],
        result.best.iter().map(cells),
    ));
    if !result.best.is_empty() {
        add_figures(&mut findings, result);
    }
    if !result.cells.is_empty() {
        add_heat_map(&mut findings, result);
    }
    add_noise_scales(&mut findings, result);
    let looser = |fit: &CriticalBatch| {
        let knee = fit.critical_batch.map_or(
            if fit.knee == Knee::AboveRange { "above the range" } else { "not in range" }.into(),
            about,
        );
        format!("{knee} for an excess of {}", number(fit.target_excess))
    };
    let looser: Vec<String> = result.looser_targets.iter().map(looser).collect();
    findings.notes.extend((!looser.is_empty()).then(|| {
        format!("With looser targets the critical batch size is {}.", looser.join(", and "))
    }));
    conclude(&mut findings, result);
    findings
}

pub(super) fn files(result: &Sweep) -> Files {
    Files::default()
        .csv("cells.csv", &result.cells)
        .csv("best.csv", &result.best)
        .csv("noise_scales.csv", &result.noise_scales)
}

fn conclude(findings: &mut Findings, result: &Sweep) {
    let Some((fastest, thrifty)) =
        result.recommended.as_ref().zip(result.most_data_efficient.as_ref())
    else {
        return findings.conclude(
            match result.stability.first().filter(|_| result.status == Status::Diverged) {
                Some(limit) => format!(
                    "Every setting diverged. At B = {}, --lr {} is stable.",
                    limit.batch,
                    about(limit.safe_lr)
                ),
                None => "No setting reached the target, so there is no recommendation.".into(),
            },
        );
    };
    let (batch, target, time) =
        (count(fastest.batch), number(result.critical.target_excess), duration(fastest.seconds));
    findings.conclude(format!("Use B = {batch} with η = {}: it reaches an excess of {target} soonest, in {time} and {} steps.", fastest.lr, count(fastest.steps)));
    findings.suggest(&fastest.command);
    if thrifty.batch == fastest.batch {
        findings
            .conclude(format!("It also takes the fewest examples, {}.", count(thrifty.examples)));
    } else {
        findings.conclude(format!(
            "B = {} takes the fewest examples, {} against {}, in {}.",
            count(thrifty.batch),
            count(thrifty.examples),
            count(fastest.examples),
            duration(thrifty.seconds)
        ));
        findings.suggest(&thrifty.command);
    }
    findings.conclude(knee(result));
}

fn knee(result: &Sweep) -> String {
    let (fit, batch) =
        (&result.critical, |best: Option<&BestSetting>| count(best.map(|best| best.batch)));
    match fit.knee {
        Knee::InRange => {
            let bounds = fit.critical_batch_ci.map_or(String::new(), |[low, high]| {
                format!(" ({} to {})", about(low), about(high))
            });
            format!(
                "The critical batch size is {}{bounds}: beyond it, batches save few steps.",
                fit.critical_batch.map_or(String::new(), about)
            )
        }
        Knee::AboveRange => format!(
            "There is no knee up to B = {}: larger batches keep saving steps, so go higher or, if that is all rows, use the full batch.",
            batch(result.best.last())
        ),
        Knee::BelowRange => format!(
            "There is no knee in range: from B = {} on, larger batches save few steps.",
            batch(result.best.first())
        ),
        Knee::TooFewPoints => {
            "A critical batch size needs three batch sizes that reach the target.".into()
        }
    }
}

fn add_figures(findings: &mut Findings, result: &Sweep) {
    let (best, fit) = (&result.best, &result.critical);
    let (first, last) = (&best[0], &best[best.len() - 1]);
    let line = |label: &str, mark, value: &dyn Fn(&BestSetting) -> Option<f64>| {
        series(label, mark, best, |best| (best.batch as f64, value(best)))
    };
    let by_batch = |label| {
        fit.critical_batch
            .into_iter()
            .fold(Chart::new(Axis::log("batch size B"), Axis::log(label)), |chart, knee| {
                chart.rule_x(knee, "critical batch")
            })
    };
    let smooth = || {
        (0..=64)
            .map(|k| {
                first.batch as f64
                    * (last.batch as f64 / first.batch as f64).powf(f64::from(k) / 64.0)
            })
            .filter_map(|batch| Some((batch, fit.steps_at(batch)?)))
    };
    let steps = by_batch("steps to target").with_all([
        line("measured", Mark::Dots, &|best| Some(best.steps as f64)),
        line(prediction(result.theory), Mark::Dashed, &|best| {
            best.steps_theory.map(|steps| steps as f64)
        })
        .group(1),
        Series::new("fitted hyperbola", Mark::Dotted, smooth()).group(2),
    ]);
    findings.figure("steps.svg", "Where do larger batches stop saving steps?", knee(result), steps);
    if let Some(fastest) = &result.recommended {
        let against = |other: &BestSetting| {
            format!("{} at B = {}", duration(other.seconds), count(other.batch))
        };
        let others: Vec<String> = [first, last]
            .into_iter()
            .filter(|other| other.batch != fastest.batch)
            .map(|other| format!("; {}", against(other)))
            .collect();
        let chart = by_batch("seconds to target, one run").with(line(
            "steps × time of a step",
            Mark::LineDots,
            &|best| Some(best.seconds),
        ));
        findings.figure(
            "seconds.svg",
            "Which batch size is fastest?",
            format!("The least time is {}{}.", against(fastest), others.concat()),
            chart,
        );
    }
    let span = format!("From B = {} to {}", count(first.batch), count(last.batch));
    let reading = format!(
        "{span}, steps go from {} to {} and examples from {} to {}.",
        count(first.steps),
        count(last.steps),
        count(first.examples),
        count(last.examples)
    );
    let frontier = Chart::new(Axis::log("examples to target"), Axis::log("steps to target")).with(
        series("each B at its best η", Mark::LineDots, best, |best| {
            (best.examples as f64, Some(best.steps as f64))
        }),
    );
    findings.figure("frontier.svg", "What do fewer steps cost in examples?", reading, frontier);
    let rates = by_batch("learning rate η")
        .with(line("best η", Mark::LineDots, &|best| Some(best.lr)))
        .with_all(limits(result));
    findings.figure(
        "best_lr.svg",
        "How should η scale with B?",
        format!("{span}, the best η goes from {} to {}.", first.lr, last.lr),
        rates,
    );
    if let Some((from, to)) = first.holdout_loss.zip(last.holdout_loss) {
        let chart =
            Chart::new(Axis::log("batch size B"), Axis::linear("held-out loss at the target"))
                .with(line("measured", Mark::LineDots, &|best| best.holdout_loss));
        findings.figure(
            "sweep_holdout.svg",
            "Does B affect generalisation?",
            format!("{span}, held-out loss changes by {}.", percent(to / from - 1.0)),
            chart,
        );
    }
}

fn limits(result: &Sweep) -> [Series; 2] {
    let limits = &result.stability;
    [
        series("predicted stability limit", Mark::Dashed, limits, |limit| {
            (limit.batch as f64, limit.largest_lr)
        })
        .group(1),
        series("safe rate", Mark::Dotted, limits, |limit| {
            (limit.batch as f64, Some(limit.safe_lr).filter(|_| limit.largest_lr.is_none()))
        })
        .group(1),
    ]
}

fn add_heat_map(findings: &mut Findings, result: &Sweep) {
    let cell = |cell: &SweepCell| {
        let unfinished = if cell.status == Status::Diverged {
            CellValue::Diverged
        } else {
            CellValue::Unfinished
        };
        HeatCell {
            x: cell.batch as f64,
            y: cell.lr,
            value: cell.steps.map_or(unfinished, |steps| CellValue::Value(steps as f64)),
        }
    };
    let tally = |status| result.cells.iter().filter(|cell| cell.status == status).count();
    let (reached, diverged) = (tally(Status::Reached), tally(Status::Diverged));
    let reading = format!(
        "Of {} settings, {reached} reached the target, {diverged} diverged and {} were stopped short of it.",
        result.cells.len(),
        result.cells.len() - reached - diverged
    );
    let chart = Chart::new(Axis::log("batch size B"), Axis::log("learning rate η"))
        .heat("steps to target", result.cells.iter().map(cell).collect());
    findings.figure(
        "heat_map.svg",
        "Which settings work?",
        reading,
        chart.with_all(limits(result)),
    );
}

fn add_noise_scales(findings: &mut Findings, result: &Sweep) {
    let (Some(run), [first, .., last]) = (&result.balanced, &result.noise_scales[..]) else {
        return;
    };
    let size = |scale: Option<f64>| scale.map_or("unresolved".into(), about);
    let (simple, noise) = (
        [first.b_simple, last.b_simple].map(size).join(" to "),
        [first.b_noise, last.b_noise].map(size).join(" to "),
    );
    let reading = format!(
        "Along the run at B = {}, B_simple goes from {simple} and B_noise from {noise}.",
        count(run.batch)
    );
    let chart = Chart::new(Axis::linear("step"), Axis::log("noise scale")).with_all([
        series("B_simple", Mark::LineDots, &result.noise_scales, |scales| {
            (scales.step as f64, scales.b_simple)
        }),
        series("B_noise", Mark::LineDots, &result.noise_scales, |scales| {
            (scales.step as f64, scales.b_noise)
        })
        .group(1),
    ]);
    let chart = result
        .critical
        .critical_batch
        .into_iter()
        .fold(chart, |chart, knee| chart.rule_y(knee, "critical batch"));
    findings.figure(
        "noise_scales.svg",
        "Do the noise scales foretell the critical batch size?",
        &reading,
        chart,
    );
    findings.notes.push(reading);
}
