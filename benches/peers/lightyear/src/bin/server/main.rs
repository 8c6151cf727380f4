//! A lightyear server on free loopback ports: `server --side METRES --players N`.

mod admin;
mod grid;
mod players;
mod udp;

use std::convert::Infallible;
use std::error::Error;
use std::sync::atomic::Ordering;
use std::time::Instant;

use bevy::prelude::*;
use bevy::state::app::StatesPlugin;
use bevy::time::TimeUpdateStrategy;
use bevy_replicon::server::server_tick::ServerTick;
use lightyear::prelude::server::{NetcodeConfig, NetcodeServer, ServerPlugins, Start};
use lightyear::prelude::{Linked, LocalAddr, ReplicationMetadata};
use lightyear_peer::flags::{Flags, give_up};
use lightyear_peer::load::TICK;
use lightyear_peer::protocol::{self, KEY, PROTOCOL_ID};

/// The allocator that Waystride's server has.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    let Err(error) = serve();
    give_up(error)
}

fn serve() -> Result<Infallible, Box<dyn Error>> {
    let flags = Flags::read(&["side", "players"], &[])?;
    let side_cm = 100 * flags.number("side", "", 1..=5000)?;
    let max_clients = flags.number("players", "", 1..=50_000)?;

    let mut app = App::new();
    app.add_plugins((
        TaskPoolPlugin::default(),
        StatesPlugin,
        ServerPlugins { tick_duration: TICK },
    ));
    protocol::register(&mut app);
    players::install(&mut app);
    grid::install(&mut app, side_cm);
    // Each frame is exactly one tick and one round of replication. By the wall clock, jitter would
    // give some frames no tick and others two.
    app.insert_resource(TimeUpdateStrategy::ManualDuration(TICK));
    app.insert_resource(ReplicationMetadata::new(TICK));
    let server = app.world_mut().spawn_empty().id();
    let address = udp::install(&mut app, server)?;
    app.finish();
    app.cleanup();

    let config =
        NetcodeConfig { max_clients, protocol_id: PROTOCOL_ID, private_key: KEY, ..default() };
    app.world_mut().entity_mut(server).insert((
        NetcodeServer::new(config),
        LocalAddr(address),
        Linked,
    ));
    app.world_mut().trigger(Start { entity: server });
    app.update();

    let admin = admin::start()?;
    eprintln!(r#"{{"message":"listening","tcp":"{address}","admin":"{admin}"}}"#);
    run(app)
}

/// Bevy's own runner loses every delay for good, and so runs below 20 Hz.
fn run(mut app: App) -> ! {
    let mut due = Instant::now();
    loop {
        let began = Instant::now();
        app.update();
        admin::TICKS.store(app.world().resource::<ServerTick>().get(), Ordering::Relaxed);
        // A late tick is made up for, unless it is a whole period behind.
        due = (due + TICK).max(began);
        std::thread::sleep(due.saturating_duration_since(Instant::now()));
    }
}
