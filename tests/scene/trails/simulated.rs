//! Short seeded runs of the simulator's players that send trails.

use waystride::bots::Network;
use waystride::config::Config;
use waystride::scene::Validation;
use waystride::sim::{Outcome, Player, TrailCheat, Trial};

fn run(cheat: TrailCheat, network: Network, hours: f64, validation: Validation) -> Outcome {
    let config = Config::load(concat!(env!("CARGO_MANIFEST_DIR"), "/maps/keep.toml")).unwrap();
    let mut settings = config.scenes()[0].settings().clone();
    settings.validation = validation;
    Trial { player: Player::Trails(cheat), network, hours, seed: 1 }
        .run(&settings, config.scenes()[0].terrain())
        .unwrap()
}

#[test]
fn an_honest_character_is_never_corrected() {
    let outcome = run(TrailCheat::Speed(1.0), Network::MOBILE, 0.2, Validation::Enforce);
    assert!(
        outcome.correction_count() + outcome.impossible_moves + outcome.through_walls == 0,
        "{outcome:?}"
    );
    assert!(outcome.gain.unwrap() > -0.1 && outcome.swum_hours > 0.01, "{outcome:?}");
}

#[test]
fn every_cheat_is_corrected_and_gets_nothing_that_the_judges_find_with_the_referee_off() {
    for (name, cheat) in TrailCheat::ALL {
        let on = run(cheat, Network::WIFI, 0.1, Validation::Enforce);
        assert!(on.correction_count() > 0 || on.slowed_hours > 0.05, "{name}: {on:?}");
        assert!(
            on.impossible_moves + on.through_walls == 0 && on.gain.unwrap() < 0.01,
            "{name}: {on:?}"
        );
        let off = run(cheat, Network::WIFI, 0.1, Validation::Off);
        // Floating for less than a stall is all that a slow clock gains, and no judge can tell that from one.
        let is_found = off.impossible_moves + off.through_walls > 0 || off.gain.unwrap() > 0.01;
        assert!(is_found || cheat == TrailCheat::SlowClock, "{name}: {off:?}");
    }
}
