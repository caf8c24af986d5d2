use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use noisescale::{Config, Error, Gpu, Job, Status, Table, wgpu};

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
