//! lightyear's real client, in a Bevy app that runs a frame only when it is told to.

use std::net::SocketAddr;

use bevy::ecs::component::Mutable;
use bevy::prelude::*;
use bevy::state::app::StatesPlugin;
use lightyear::prelude::client::{ClientPlugins, NetcodeClient, NetcodeConfig};
use lightyear::prelude::*;
use lightyear_peer::load::TICK;
use lightyear_peer::protocol::{self, KEY, PROTOCOL_ID, TIMEOUT_SECONDS, link_settings};

use crate::Outcome;

pub fn netcode(server_addr: SocketAddr, number: usize) -> Outcome<NetcodeClient> {
    let client_id = number as u64;
    let token = Authentication::Manual {
        server_addr,
        client_id,
        private_key: KEY,
        protocol_id: PROTOCOL_ID,
    };
    let config = NetcodeConfig {
        client_timeout_secs: TIMEOUT_SECONDS,
        // Witnesses get their tokens before anyone joins.
        token_expire_secs: 600,
        ..default()
    };
    Ok(NetcodeClient::new(token, config)?)
}

pub struct ClientApp {
    pub app: App,
    pub entity: Entity,
}

impl ClientApp {
    /// The link has no transport of lightyear's, whose sockets are private and so closed to epoll.
    pub fn new(netcode: NetcodeClient) -> Self {
        let mut app = App::new();
        app.add_plugins((
            TaskPoolPlugin::default(),
            StatesPlugin,
            ClientPlugins { tick_duration: TICK },
        ));
        protocol::register(&mut app);
        app.finish();
        app.cleanup();
        let parts =
            (Client, Link::default(), Linked, netcode, ReplicationReceiver, link_settings());
        let entity = app.world_mut().spawn(parts).id();
        app.update();
        Self { app, entity }
    }

    pub fn part<C: Component<Mutability = Mutable>>(&mut self) -> Mut<'_, C> {
        self.app.world_mut().get_mut(self.entity).expect("a client keeps its components")
    }

    /// Moves the handshake packets of another client onto its link. Only lightyear's own systems can
    /// reach them, so that client takes this one's place for the sending half of a frame.
    pub fn flush_handshake(&mut self, netcode: &mut NetcodeClient, link: &mut Link) {
        std::mem::swap(netcode, &mut self.part());
        self.app.world_mut().run_schedule(PostUpdate);
        std::mem::swap(netcode, &mut self.part());
        self.part::<Link>().send.drain().for_each(|datagram| link.send.push(datagram));
    }
}
