use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Barrier, Mutex};

use noisescale::settings::Loss;
use noisescale::{Config, Error, Gpu, Job, Progress, Status, Table, Team, wgpu};

use crate::support::*;

#[test]
fn a_callers_schedule_sets_every_step() {
    let config = Config {
        quadratic: true,
        dim: Some(1),
        gradient_noise: Some(0.0),
        steps: Some(4),
        ..Config::default()
    };
    let training = Job::new(config)
        .schedule(|step| (1.0 / (step + 2) as f64, step + 1))
        .train()
        .unwrap()
        .result;
    assert!((training.model.unwrap().coefficients[0] - 0.2).abs() < 1e-6);
    assert_eq!(training.trace.last().unwrap().examples, 10);
    assert!(matches!(
        Job::new(Config::default()).schedule(|_| (0.1, 0)).train(),
        Err(Error::Input(_))
    ));
}

#[test]
fn an_observer_can_cancel_a_job() {
    let cancel = Arc::new(AtomicBool::new(false));
    let job =
        Job::new(Config { steps: Some(4_000_000_000), ..Config::default() }).cancel(cancel.clone());
    let outcome = job
        .observer(|progress| cancel.store(progress.fraction > 0.0, Ordering::Relaxed))
        .train()
        .unwrap();
    assert!(
        outcome.interrupted
            && outcome.result.status == Status::Interrupted
            && outcome.result.trace.len() > 1
    );
}

#[test]
fn an_interrupted_sweep_reports_the_batch_sizes_that_it_finished() {
    let cancel = Arc::new(AtomicBool::new(false));
    let config = Config { dim: Some(4), batch: vec![16, 64, 65536], ..Config::default() };
    let sweep = Job::new(config)
        .cancel(cancel.clone())
        .observer(|progress| cancel.store(progress.fraction > 0.0, Ordering::Relaxed))
        .sweep()
        .unwrap()
        .result;
    assert_eq!(sweep.status, Status::Interrupted);
    assert!(!sweep.best.is_empty() && sweep.best.iter().all(|best| best.seconds > 0.0));
}

#[test]
fn a_callers_device_and_arrays_give_the_exact_sigma2() {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    let (device, queue) = pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
        required_limits: adapter.limits(),
        ..Default::default()
    }))
    .unwrap();
    let config = Config { no_standardize: true, no_intercept: true, ..Config::default() };
    // At θ = 0 the gradients are −1, −4 and −1.
    let table = Table::new(vec![1.0f32, 2.0, -1.0], vec![1.0, 2.0, -1.0]).unwrap();
    let variance = Job::new(config)
        .data(table)
        .gpu(Gpu::from_device(device, queue))
        .variance()
        .unwrap()
        .result;
    assert!((variance.sigma2 - 2.0).abs() < 1e-5 && (variance.grad_norm2 - 4.0).abs() < 1e-5);
}

#[test]
fn errors_are_typed() {
    let refused = Job::new(Config { lr: vec![f64::NAN], ..Config::default() }).train();
    assert!(matches!(refused, Err(Error::Setting { flag, .. }) if flag == "lr"));
    assert!(matches!(Table::new(vec![1.0, f64::NAN], vec![0.0, 1.0]), Err(Error::Input(_))));
}

/// y = 3a − b + 2, with a ripple.
fn plane() -> (Vec<f32>, Vec<f64>) {
    let x: Vec<f32> = (0..600u32).map(|cell| (cell * cell % 101) as f32).collect();
    let y = x.chunks(2).map(|row| f64::from(3.0 * row[0] - row[1] + 2.0 + row[0].sin())).collect();
    (x, y)
}

fn message<T>(refused: noisescale::Result<T>) -> String {
    refused.err().expect("it is refused").to_string()
}

#[test]
fn jobs_on_other_threads_share_a_prepared_problem_of_borrowed_rows() {
    let (x, y) = plane();
    let table = || Table::borrowed(&x[..], &y[..]).unwrap().named(["a", "b"], "y").unwrap();
    let penalised = Config { l2: Some(0.01), ..Config::default() };
    let problem = Job::new(penalised.clone()).data(table()).prepare().unwrap();
    let steps = Config { batch: vec![8], steps: Some(50), ..Config::default() };
    let seen = AtomicBool::new(false);
    let training =
        Job::new(steps.clone()).problem(&problem).observer(|_| seen.store(true, Ordering::Relaxed));
    let variance = Job::new(Config::default()).problem(&problem);
    let (shared, variance) = std::thread::scope(|scope| {
        let threads = (scope.spawn(|| training.train()), scope.spawn(|| variance.variance()));
        (threads.0.join().unwrap().unwrap(), threads.1.join().unwrap().unwrap())
    });
    let alone = Job::new(Config { l2: penalised.l2, ..steps }).data(table()).train().unwrap();
    assert_eq!((&shared.result.model, &shared.config), (&alone.result.model, &alone.config));
    assert_eq!(shared.result.data.features, ["a", "b"]);
    assert!((variance.result.sigma2 / alone.result.trace[0].sigma2.unwrap() - 1.0).abs() < 1e-5);
    assert!(seen.load(Ordering::Relaxed));
    let other = Job::new(Config { l2: Some(1.0), ..Config::default() }).problem(&problem);
    assert!(message(other.train()).starts_with("--l2: differs"));
    assert!(
        message(Job::new(Config { steps: Some(1), ..penalised }).prepare()).starts_with("--steps")
    );
}

#[test]
fn a_prepared_file_is_not_read_again() {
    let desk = Desk::new();
    let config =
        Config { data: Some(desk.path("sample.csv")), holdout: Some(0.25), ..Config::default() };
    let problem = Job::new(config).prepare().unwrap();
    std::fs::remove_file(desk.path("sample.csv")).unwrap();
    let training = Job::new(Config::default()).problem(&problem).train().unwrap().result;
    assert_eq!((training.status, training.data.rows), (Status::Reached, Some(192)));
    assert_eq!(
        Job::new(Config::default()).problem(&problem).variance().unwrap().result.sigma2_examples,
        192
    );
}

#[test]
fn an_observer_need_not_be_thread_safe() {
    let tasks = std::cell::RefCell::new(Vec::new());
    let job = Job::new(Config::default())
        .observer(|progress| tasks.borrow_mut().push(progress.task.to_owned()));
    job.train().unwrap();
    assert!(tasks.borrow().contains(&"training".to_owned()));
}

#[test]
fn runs_start_from_a_callers_model() {
    let (x, y) = plane();
    let job = |steps| {
        let config = Config { steps, batch: vec![300], ..Config::default() };
        Job::new(config).data(Table::borrowed(&x, &y[..]).unwrap())
    };
    let still = job(Some(0)).start([3.0, -1.0], 2.0).train().unwrap();
    let ripple = x.chunks(2).map(|row| 0.5 * f64::from(row[0]).sin().powi(2)).sum::<f64>() / 300.0;
    assert!((still.result.trace[0].loss / ripple - 1.0).abs() < 1e-4);
    assert!((still.result.model.unwrap().intercept - 2.0).abs() < 1e-5);
    // On all rows there is no noise, so theory from that start must hold.
    let last = job(Some(1)).start([0.0, 5.0], 0.0).train().unwrap().result.trace.pop().unwrap();
    assert!((last.excess.unwrap() / last.excess_theory.unwrap() - 1.0).abs() < 1e-3);
    assert!(message(job(None).start([1.0], 0.0).train()).contains("1 coefficients for 2 features"));
    assert!(message(job(None).start([1.0, f64::NAN], 0.0).train()).contains("not finite"));
}

#[test]
fn a_model_predicts_rows_of_its_own_width_and_a_callers_table_by_name() {
    let ((x, y), desk) = (plane(), Desk::new());
    let table = Table::new(x, y).unwrap().named(["a", "b"], "y").unwrap();
    let model = Job::new(Config::default()).data(table).train().unwrap().result.model.unwrap();
    let expected = [[10.0, 4.0], [0.0, 1.0]].map(|row| model.predict(&row).unwrap());
    assert!((expected[0] - 28.0).abs() < 0.5);
    assert_eq!(model.predict_rows(&[10.0f32, 4.0, 0.0, 1.0][..]).unwrap(), expected);
    assert!(
        message(model.predict(&[1.0])).contains("1 values") && model.predict(&[1.0; 3]).is_err()
    );
    assert!(model.predict_rows(vec![1.0f64; 3]).is_err());
    desk.write("model.json", serde_json::to_string(&model).unwrap());
    let predict = |table: Table| {
        let config = Config { model: Some(desk.path("model.json")), ..Config::default() };
        let rows = Job::new(config).data(table).predict()?.result.rows;
        Ok(rows.iter().map(|row| row.value.unwrap()).collect::<Vec<_>>())
    };
    let swapped = Table::new(vec![4.0, 10.0, 1.0, 0.0], vec![0.0; 2]).unwrap();
    assert_eq!(predict(swapped.clone().named(["b", "a"], "y").unwrap()).unwrap(), expected);
    assert_eq!(predict(Table::new(vec![10.0, 4.0], vec![0.0]).unwrap()).unwrap(), expected[..1]);
    assert!(message(predict(swapped.named(["b", "c"], "y").unwrap())).contains("\"a\""));
}

#[test]
fn a_checkpoint_is_refused_under_a_schedule_that_differs_in_any_step_taken() {
    let (desk, cancel) = (Desk::new(), Arc::new(AtomicBool::new(false)));
    let job = |late_rate: f64, resume| {
        let config = Config { dim: Some(2), steps: Some(400_000), ..Config::default() };
        let schedule = move |step| (if step == 5000 { late_rate } else { 0.01 }, 2);
        Job::new(config).schedule(schedule).checkpoint(desk.path("checkpoint"), resume)
    };
    let stopping = job(0.01, false).cancel(cancel.clone());
    let stopping =
        stopping.observer(|progress| cancel.store(progress.fraction > 0.1, Ordering::Relaxed));
    assert!(stopping.train().unwrap().interrupted);
    assert!(message(job(0.02, true).train()).contains("different schedule"));
    assert!(message(job(0.01, true).start([1.0, 1.0], 0.0).train()).contains("starting point"));
    assert_eq!(
        job(0.01, true).train().unwrap().result.model,
        job(0.01, false).train().unwrap().result.model
    );
}

/// One of several threads that share a job.
struct Thread<'a> {
    rank: usize,
    posted: &'a Mutex<Vec<Vec<u8>>>,
    barrier: &'a Barrier,
}

impl Team for Thread<'_> {
    fn rank(&self) -> usize {
        self.rank
    }

    fn local_rank(&self) -> usize {
        0
    }

    fn size(&self) -> usize {
        self.posted.lock().unwrap().len()
    }

    fn exchange(&self, bytes: &[u8]) -> Vec<Vec<u8>> {
        self.posted.lock().unwrap()[self.rank] = bytes.into();
        self.barrier.wait();
        let all = self.posted.lock().unwrap().clone();
        self.barrier.wait();
        all
    }
}

#[test]
fn a_team_that_one_member_interrupts_resumes_to_the_numbers_of_one_process() {
    let (desk, gpu) = (Desk::new(), Gpu::open(None).unwrap());
    let config = Config {
        examples: Some(2000),
        dim: Some(3),
        loss: Some(Loss::Logistic),
        batch: vec![8, 64],
        replicas: Some(19),
        step_cost: vec![1e-6, 1e-8],
        ..Config::default()
    };
    let together = |size: usize, resume, ticks: usize| {
        let (posted, barrier) = (&Mutex::new(vec![Vec::new(); size]), &Barrier::new(size));
        let member = |rank| {
            let (team, cancel, seen) =
                (Thread { rank, posted, barrier }, Arc::new(AtomicBool::new(false)), Cell::new(0));
            let count = |_: Progress| {
                cancel.store(
                    rank + 1 == size && seen.replace(seen.get() + 1) > ticks,
                    Ordering::Relaxed,
                )
            };
            let job =
                Job::new(config.clone()).gpu(gpu.clone()).cancel(cancel.clone()).observer(count);
            untimed(parse(
                &job.checkpoint(desk.path("checkpoint"), resume)
                    .team(&team)
                    .study()
                    .unwrap()
                    .to_json(),
            ))
        };
        std::thread::scope(|scope| {
            let members: Vec<_> = (0..size).map(|rank| scope.spawn(move || member(rank))).collect();
            members.into_iter().map(|member| member.join().unwrap()).collect::<Vec<_>>()
        })
    };
    let alone = together(1, false, usize::MAX).remove(0);
    for ticks in [8, 20, 40] {
        assert!(
            together(2, false, ticks).iter().all(|result| result["status"] == "interrupted"),
            "{ticks}"
        );
        assert!(together(3, true, usize::MAX).iter().all(|result| *result == alone), "{ticks}");
    }
}
