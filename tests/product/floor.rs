use crate::support::*;

#[test]
fn the_one_dimensional_floor_is_exact_up_to_the_limit_of_stability() {
    let flags = "floor --quadratic --dim 1 --spectrum 1 --gradient-noise 1 --batch 1 --lr";
    for (lr, variance) in [(0.1, 0.052_631_6), (1.9, 19.0)] {
        let result = json(&format!("{flags} {lr}"));
        assert_near(&result["directions"][0]["variance"], variance, 0.01);
        assert_near(&result["excess"], variance / 2.0, 0.01);
        assert_near(&result["excess_theory"], variance / 2.0, 1e-5);
        for row in list(&result["cells"][0]["trace"]) {
            assert_agrees(row, "mean", (1.0f64 - lr).powf(number(&row["step"])), 4.5);
            assert_agrees(row, "variance", number(&row["variance_theory"]), 4.5);
        }
    }
    for lr in ["2 --replicas 256", "2.05"] {
        assert_eq!(
            parse(&Desk::new().run(&format!("{flags} {lr} --json"), 1)[0])["status"],
            "diverged"
        );
    }
    assert!(Desk::new().run("floor --label-noise 0 --dim 2", 0)[0].contains("no noise floor"));
}

#[test]
fn flat_directions_are_the_wide_ones_under_isotropic_noise() {
    let result = json("floor --quadratic --dim 33 --lr 0.5 --batch 4 --replicas 2048");
    for (j, direction) in (1..).zip(list(&result["directions"])) {
        let curvature = 1.0 / f64::from(j);
        assert_agrees(
            direction,
            "variance",
            0.5 / 4.0 / (curvature * (2.0 - 0.5 * curvature)),
            4.0,
        );
    }
}

#[test]
fn least_squares_floors_match_the_reference_values() {
    let result = json("floor --dim 8 --lr 0.2 --batch 1,4,64 --replicas 1024");
    for (cell, excess) in
        list(&result["cells"]).iter().zip([0.055_684_6, 0.009_879_45, 0.000_566_337])
    {
        assert_agrees(cell, "excess", excess, 4.0);
        assert_near(&cell["excess_theory"], excess, 1e-5);
    }
}

#[test]
fn logistic_and_stored_floors_are_near_an_approximate_prediction() {
    for flags in ["--loss logistic --dim 4 --lr 0.3", "--data sample.csv --lr 0.05 --momentum 0.5"]
    {
        let result = json(&format!("floor --replicas 512 {flags}"));
        assert_eq!(result["theory"], "approximate");
        // Each has a standard error of about 2%.
        list(&result["directions"]).iter().for_each(|direction| {
            assert_near(&direction["variance"], number(&direction["predicted"]), 0.1)
        });
    }
}

#[test]
fn the_noisy_quadratic_model_ends_at_its_published_loss() {
    let result = json(
        "train --quadratic --dim 10000 --noise-shape hessian --batch 4096 --lr 1.896 --steps 7870 --replicas 12",
    );
    assert_agrees(last(&result["trace"]), "excess", 0.01, 3.0);
}

#[test]
fn noise_leaves_the_saddle_on_time_and_plain_descent_never() {
    let result = json("escape saddle --batch 1e4,1e6 --replicas 8192");
    for (row, formula) in list(&result["rows"]).iter().zip([115.8, 163.0]) {
        assert_near(&row["median"], formula, 0.05);
        assert_near(&row["predicted"], formula, 1e-3);
    }
    assert!(
        result["noiseless"]["escaped_at"].is_null() && number(&result["noiseless"]["y"]) == 0.0
    );
}

#[test]
fn the_flat_well_holds_its_predicted_share_once_the_wells_mix() {
    for row in list(&json("escape wells --lr 0.02,0.04")["rows"]) {
        assert!(
            number(&row["flat_share"]) > 0.55
                && (number(&row["flat_share"]) - number(&row["predicted"])).abs() < 0.03,
            "{}",
            row["flat_share"]
        );
    }
    let early = json("escape wells --lr 0.02 --steps 50");
    assert!(
        early["rows"][0]["flat_share"].is_null()
            && early["warnings"][0].as_str().unwrap().contains("not mixed")
    );
}
