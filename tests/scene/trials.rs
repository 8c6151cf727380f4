//! Short seeded runs of the simulator, on the marsh.

use waystride::bots::{Cheat, Network, Style};
use waystride::config::Config;
use waystride::scene::Settings;
use waystride::scene::Validation;
use waystride::sim::{Outcome, Trial};

fn run(style: Style, network: Network, hours: f64, change: fn(&mut Settings)) -> Outcome {
    let config = Config::load(concat!(env!("CARGO_MANIFEST_DIR"), "/maps/marsh.toml")).unwrap();
    let mut settings = config.scenes[0].settings().clone();
    change(&mut settings);
    Trial { style, network, hours, seed: 1 }.run(&settings, config.scenes[0].terrain()).unwrap()
}

#[test]
fn honest_players_are_never_corrected() {
    for network in Network::ALL {
        for style in [Style::Predicting, Style::Following] {
            let outcome = run(style, network, 3.0, |_| ());
            assert!(
                outcome.correction_count() == 0 && outcome.through_walls == 0,
                "{style:?} on {}: {outcome:?}",
                network.name
            );
            assert!(
                outcome.swum_hours > 0.35 * outcome.hours,
                "the players keep out of the water: {outcome:?}"
            );
        }
    }
}

#[test]
fn no_cheat_gains_one_percent_or_gets_through_a_wall() {
    for network in [Network::LAN, Network::MOBILE] {
        for (name, cheat) in Cheat::ALL {
            let outcome = run(Style::Cheating(cheat), network, 1.0, |_| ());
            assert!(
                outcome.gain.unwrap() <= 0.01 && outcome.through_walls == 0,
                "{name} on {}: {outcome:?}",
                network.name
            );
        }
    }
}

#[test]
fn with_the_referee_off_the_judges_catch_every_cheat_that_could_gain() {
    let off = |cheat| {
        run(Style::Cheating(cheat), Network::LAN, 0.2, |settings| {
            settings.validation = Validation::Off
        })
    };
    assert!(off(Cheat::Speed(1.0)).gain.unwrap().abs() < 0.005, "the stopwatch is out");
    assert!(off(Cheat::ClipWalls).through_walls > 100);
    for (name, cheat) in Cheat::ALL {
        // With no referee there are no pull-backs to make use of.
        if !matches!(cheat, Cheat::ClipWalls | Cheat::ProvokePullBacks) {
            assert!(off(cheat).gain.unwrap() > 0.01, "{name} is no cheat: {:?}", off(cheat));
        }
    }
}

#[test]
fn a_referee_that_is_too_strict_shows() {
    let strict =
        || run(Style::Predicting, Network::MOBILE, 1.0, |settings| settings.rules.max_lag_ms = 300);
    assert!(strict().correction_count() > 10);
    assert_eq!(strict(), strict());
}
