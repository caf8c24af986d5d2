use crate::support::*;

/// σ² at θ = 0 of exported rows, from its definition.
fn sigma2_of(csv: &str) -> f64 {
    let rows: Vec<Vec<f64>> = csv
        .lines()
        .skip(1)
        .map(|line| line.split(',').map(|cell| cell.parse().unwrap()).collect())
        .collect();
    let (count, dim) = (rows.len() as f64, rows[0].len() - 1);
    let variance = |j: usize| {
        let gradients = || rows.iter().map(|row| -row[dim] * row[j]);
        gradients().map(|g| g * g).sum::<f64>() / count - (gradients().sum::<f64>() / count).powi(2)
    };
    (0..dim).map(variance).sum()
}

#[test]
fn a_subset_has_the_finite_population_variance_of_the_exported_rows() {
    let desk = Desk::new();
    let sigma2 = sigma2_of(&desk.run("export --examples 4096", 0)[0]);
    let result = desk.json("variance --examples 4096 --batch 1..4096");
    assert_near(&result["sigma2"], sigma2, 1e-5);
    let (whole, partial) = list(&result["rows"]).split_last().unwrap();
    assert_eq!(partial.len(), 12);
    for row in partial {
        let batch = number(&row["batch"]);
        assert_agrees(row, "variance", sigma2 / batch * (4096.0 - batch) / 4095.0, 4.0);
        assert_near(&row["variance_ci"][1], number(&row["variance"]), 0.042);
    }
    assert!(number(&whole["variance"]).abs() < 1e-10);
}

#[test]
fn replacement_has_no_finite_population_factor() {
    let result = json("variance --examples 257 --dim 5 --batch 257 --sampling replacement");
    assert_agrees(&result["rows"][0], "variance", number(&result["sigma2"]) / 257.0, 4.0);
}

#[test]
fn a_billion_rows_give_a_slope_of_minus_one_and_the_gaussian_sigma2() {
    let result = json("variance --dim 8");
    assert_near(&result["slope"], -1.0, 0.01);
    assert_agrees(&result, "sigma2", 9.593_634, 4.0);
    assert_agrees(&result, "grad_norm2", 1.527_422, 4.0);
}

#[test]
fn at_the_optimum_the_snr_is_unresolved() {
    let result = json("variance --dim 8 --examples 4e9 --at optimum --batch 4");
    assert_agrees(&result, "sigma2", 0.25 * 2.717_857, 4.0);
    assert_agrees(&result, "grad_norm2", 0.0, 4.0);
    assert!(result["rows"][0]["snr"].is_null() && result["noise_scale"].is_null());
}

#[test]
fn injected_noise_has_its_stated_variance() {
    let result =
        json("variance --quadratic --dim 4 --gradient-noise 2 --noise-shape hessian --batch 1,1e6");
    for row in list(&result["rows"]) {
        assert_agrees(row, "variance", 4.0 * 25.0 / 12.0 / number(&row["batch"]), 4.0);
    }
}

#[test]
fn intervals_cover_the_truth_nineteen_times_in_twenty() {
    let (gpu, mut covered) = (noisescale::Gpu::open(None).unwrap(), [0, 0]);
    for seed in 0..200 {
        let config = noisescale::Config {
            dim: Some(8),
            batch: vec![1, 16],
            probe_examples: Some(1 << 14),
            seed: Some(seed),
            ..Default::default()
        };
        let result = noisescale::Job::new(config).gpu(gpu.clone()).variance().unwrap().result;
        let covers = |bounds: Option<[f64; 2]>, truth| {
            usize::from(bounds.is_some_and(|[low, high]| (low..=high).contains(&truth)))
        };
        covered[0] += result
            .rows
            .iter()
            .map(|row| covers(row.variance_ci, 9.593_634 / row.batch as f64))
            .sum::<usize>();
        covered[1] += covers(result.sigma2_ci, 9.593_634) + covers(result.grad_norm2_ci, 1.527_422);
    }
    // 380 of 400, with a standard error of 4.4.
    assert!(covered.iter().all(|count| (365..=394).contains(count)), "{covered:?}");
}
