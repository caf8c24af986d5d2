//! Ways in which a device gives a wrong result without an error.

use super::driver::{Slot, Submission};
use super::*;
use crate::error::Error;

#[test]
fn cutting_the_work_differently_changes_no_bit() {
    let problem = population(1_000_000_000, 13);
    let legs = [(1, 700), (33, 41), (70_001, 2), (5, 9)].map(|(batch, steps)| Leg {
        lr: 0.02,
        batch,
        steps,
    });
    let keeps = Keeps { velocity: true, mean: true, noise: true, centre: false };
    let run = |start, allowance, stretches: &[Vec<Leg>]| {
        let mut driver = driver(None);
        driver.fixed_allowance = Some(allowance);
        let engine = engine(&driver, &problem);
        let runs = engine.start(Start { keeps, momentum: 0.5, ..start }).unwrap();
        engine.advance(&runs, stretches).unwrap().pop().unwrap()
    };
    let single_steps: Vec<_> = legs
        .iter()
        .flat_map(|leg| vec![vec![Leg { steps: 1, ..*leg }]; leg.steps as usize])
        .collect();
    for start in [plain(41), Start { batch: 1, ..plain(1) }] {
        let whole = run(start, 1e12, &[legs.to_vec()]);
        assert!(whole == run(start, 1e6, &[legs.to_vec()]));
        assert!(whole == run(start, 1e9, &single_steps));
    }
}

#[test]
fn a_dispatch_past_the_loop_cap_is_right_or_refused() {
    let (driver, problem) = (driver(None), population(1000, 1));
    let engine = engine(&driver, &problem);
    let runs = engine.start(plain(1)).unwrap();
    let expected = engine.advance_by(&runs, Leg { lr: 1e-5, batch: 1, steps: 70_000 }).unwrap();
    let mut submission = Submission::default();
    submission.segments.push(Segment {
        steps: 70_000,
        batch: 1,
        per_example: 1.0,
        lr: 1e-5,
        ..Segment::default()
    });
    submission.dispatch(
        runs.frame.kernel.entry(1),
        Order { units: 1, end_segment: 1, ..engine.order(&runs.frame) },
        [1, 1],
        0.0,
    );
    submission.read_back(Slot::Records, runs.bytes() as u64);
    driver.write(Slot::Records, bytemuck::cast_slice(&runs.words));
    let outcome = driver
        .submit(&runs.frame.kernel, None, submission, |words| assert_eq!(words, expected.words));
    assert!(outcome.err().is_none_or(|error| error.to_string().contains("cut a shader short")));
}

#[test]
fn the_longest_dispatches_stay_under_the_loop_cap() {
    let mut driver = driver(None);
    driver.fixed_allowance = Some(1e15);
    let keeps = Keeps { velocity: true, mean: true, noise: true, centre: false };
    // Five rows have the most rounds of shuffling, and the longest walks.
    for (dim, layout, batch, steps) in [
        (2, "units=16", 1, 70_000),
        (2, "features=1,examples=8", 3, 70_000),
        (70, "features=8,examples=2", 1, 20_000),
        (70, "features=1,units=16", 5, 14_000),
        (70, "features=32,examples=2", 5, 14_000),
        (16, "units=16,rates=16", 2, 35_000),
    ] {
        let rows = dataset((0..5 * dim).map(|cell| f64::from(cell).sin()).collect(), vec![1.0; 5]);
        let problem = Problem::new(Source::Stored(rows), Loss::Squared, 0.1).unwrap();
        let engine = engine(&driver, &problem);
        let start = Start { batch, keeps, layout: layout.parse().ok(), ..plain(16) };
        let runs = engine.start(start).unwrap();
        // With a new rate at each step, every step is a segment.
        let steady = vec![Leg { lr: 1e-4, batch, steps }];
        let changing = (0..steps).map(|step| Leg { lr: 1e-9 * step as f64, batch, steps: 1 });
        if let Err(error) = engine.advance(&runs, &[steady, changing.collect()]) {
            panic!("{layout}: {error}");
        }
    }
}

#[test]
fn a_batch_of_more_than_2_to_the_24_examples_sums_accurately() {
    // Every gradient is the same, which is where a running f32 sum stalls.
    let problem =
        Problem::new(Source::Stored(dataset(vec![1.0; 5], vec![0.7; 5])), Loss::Squared, 0.0)
            .unwrap();
    let driver = driver(None);
    let engine = engine(&driver, &problem);
    let runs = engine.start(Start { sampler: Sampler::Replacement, ..plain(1) }).unwrap();
    let runs = engine.advance_by(&runs, Leg { lr: 0.5, batch: 40_000_001, steps: 1 }).unwrap();
    assert!((runs.get(Plane::Delta, 0)[0] / -0.35 - 1.0).abs() < 2e-5);
}

#[test]
fn divergence_is_remembered_through_overflow() {
    let (driver, problem) = (driver(None), population(1_000_000_000, 3));
    let engine = engine(&driver, &problem);
    let runs = engine.start(Start { rates: &[0.1, 11.0, 1e38], ..plain(2) }).unwrap();
    let runs = engine.advance_by(&runs, Leg { lr: 1.0, batch: 1000, steps: 300 }).unwrap();
    // At η = 11 the loss grows a hundredfold with each step, from under half its starting value.
    assert_eq!(
        [0, 1, 2].map(|rate| runs.crossings(rate).next().unwrap()),
        [None, Some(4), Some(1)]
    );
}

#[test]
fn a_lost_device_is_an_error() {
    let (driver, problem) = (driver(None), population(1000, 3));
    let engine = engine(&driver, &problem);
    let runs = engine.start(plain(1)).unwrap();
    driver.gpu.device.destroy();
    assert!(matches!(
        engine.advance_by(&runs, Leg { lr: 0.1, batch: 1, steps: 1 }),
        Err(Error::Device(_))
    ));
}

#[test]
fn data_too_large_for_the_adapter_is_refused() {
    let problem = Problem::new(
        Source::Stored(dataset((0..900).map(f64::from).collect(), vec![1.0; 900])),
        Loss::Squared,
        0.0,
    )
    .unwrap();
    let driver = driver(None);
    let refused =
        Engine::new(&driver, &Alone, &problem, 0, Storage { textures: false, shard_bytes: 1600 });
    assert!(refused.err().unwrap().to_string().contains("this adapter can bind"));
}
