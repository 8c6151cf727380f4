//! Short seeded runs of the simulator, on the marsh.

use std::sync::Arc;

use waystride::bots::{Cheat, Network, Style};
use waystride::config::Config;
use waystride::grid::{Axis, Cell, Grid, Layout, Parity, Stagger};
use waystride::scene::Settings;
use waystride::scene::Validation;
use waystride::sim::{Outcome, Player, Trial};
use waystride::terrain::{Surface, Terrain};

fn run(style: Style, network: Network, hours: f64, change: fn(&mut Settings)) -> Outcome {
    let config = Config::load(concat!(env!("CARGO_MANIFEST_DIR"), "/maps/marsh.toml")).unwrap();
    let mut settings = config.scenes()[0].settings().clone();
    change(&mut settings);
    Trial { player: Player::Routes(style), network, hours, seed: 1 }
        .run(&settings, config.scenes()[0].terrain())
        .unwrap()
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

#[test]
fn the_referee_works_on_every_kind_of_grid() {
    let staggers = [(Axis::X, Parity::Even), (Axis::Y, Parity::Odd)]
        .map(|(axis, index)| Stagger { axis, index });
    for layout in staggers
        .into_iter()
        .flat_map(|stagger| [Layout::Staggered(stagger), Layout::Hexagonal(stagger)])
    {
        let grid = Grid::with_layout(layout, Cell { col: -30, row: -45 }, 60, 90, 1.0).unwrap();
        let mut rng = fastrand::Rng::with_seed(1);
        let surface = |cell| match (grid.distance(Cell::default(), cell), rng.u8(..20)) {
            (14, 1..) | (_, 0) => Surface::BLOCKED,
            (5..9 | 20..24, _) => Surface::DEEP,
            _ => Surface::DRY,
        };
        let terrain = Arc::new(Terrain::new(grid, grid.cells().map(surface).collect()).unwrap());
        let run = |style, hours| {
            Trial { player: Player::Routes(style), network: Network::WIFI, hours, seed: 1 }
                .run(&Settings::new("test"), &terrain)
                .unwrap()
        };
        let (honest, clipper, speeder) = (
            run(Style::Predicting, 1.0),
            run(Style::Cheating(Cheat::ClipWalls), 0.3),
            run(Style::Cheating(Cheat::Speed(1.5)), 1.0),
        );
        assert!(
            honest.correction_count() + honest.through_walls == 0 && honest.swum_hours > 0.1,
            "{layout:?}: {honest:?}"
        );
        assert!(
            clipper.through_walls == 0 && clipper.correction_count() > 50,
            "{layout:?}: {clipper:?}"
        );
        assert!(speeder.gain.unwrap().abs() <= 0.01, "{layout:?}: {speeder:?}");
    }
}
