use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::Command::{Sweep, Train};
use super::*;

fn parsed(name: &str, text: &str) -> Config {
    let mut config = Config::default();
    config.set(name, text).unwrap();
    config
}

#[test]
fn counts_and_lists_are_read_as_people_write_them() {
    assert_eq!(parsed("examples", "1e9").examples, Some(1_000_000_000));
    assert_eq!(parsed("log-every", "1_000").log_every, Some(1000));
    assert_eq!(parsed("batch", "1..10, 3,1e3").batch, [1, 2, 4, 8, 3, 1000]);
    assert_eq!(parsed("lr", "0.25..1").lr, [0.25, 0.5, 1.0]);
    assert_eq!(parsed("target_excess", "1%").target_excess, Some(Target::Percent(1.0)));
}

#[test]
fn every_recipe_is_valid_for_its_command() {
    for (name, text) in RECIPES {
        let (config, command) = Config::from_toml(text).unwrap();
        config.check(command.unwrap(), false).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!(Config::from_toml(&config.to_toml(command.unwrap())).unwrap().0, config);
    }
}

#[test]
fn printed_commands_keep_names_as_text() {
    let config = Config { target: Some("-a $(b) 'c'".into()), ..Config::default() };
    assert_eq!(
        shlex::split(&config.command_line(Train)).unwrap(),
        ["noisescale", "train", "--target=-a $(b) 'c'"]
    );
    assert!(!config.command_line(Train).contains("\"$("));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 20_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn whatever_is_accepted_survives_a_config_file(
        index in 0..Config::SETTINGS.len(),
        text in r"(power:|step:|snr:|linear:|rates=|\PC{0,3})?(-?[0-9]{1,3}(\.[0-9]|e-?[0-9]{1,3}|_000)?(,|\.\.|%)?|nan|inf|true){0,3}",
    ) {
        let mut config = Config::default();
        if config.set(Config::SETTINGS[index].name, &text).is_ok() && !text.contains("nan") {
            _ = config.check(Sweep, false);
            prop_assert_eq!(Config::from_toml(&config.to_table(Sweep).to_string()).unwrap().0, config);
        }
    }
}
