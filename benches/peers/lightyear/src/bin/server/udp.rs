//! Carries datagrams between one UDP socket and lightyear's links.
//!
//! This stands in for lightyear's `ServerUdpIo`, and makes the same system calls. That one keeps its
//! socket private, and Linux's default buffer holds only about 250 datagrams between two frames.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};

use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use lightyear::link::LinkReceiveSystems;
use lightyear::prelude::*;
use lightyear_peer::protocol::{DATAGRAM_BYTES, link_settings};
use socket2::SockRef;

/// Linux cuts this down to `net.core.rmem_max` and `net.core.wmem_max`.
const BUFFER_BYTES: usize = 16 << 20;

#[derive(Resource)]
struct Port {
    socket: UdpSocket,
    server: Entity,
    links: HashMap<SocketAddr, Entity>,
}

pub fn install(app: &mut App, server: Entity) -> io::Result<SocketAddr> {
    let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
    socket.set_nonblocking(true)?;
    SockRef::from(&socket).set_recv_buffer_size(BUFFER_BYTES)?;
    SockRef::from(&socket).set_send_buffer_size(BUFFER_BYTES)?;
    let address = socket.local_addr()?;
    app.insert_resource(Port { socket, server, links: HashMap::new() })
        .add_systems(PreUpdate, receive.in_set(LinkReceiveSystems::BufferToLink))
        .add_systems(PostUpdate, send.in_set(LinkSystems::Send));
    Ok(address)
}

fn receive(world: &mut World) {
    world.resource_scope(|world, mut port: Mut<Port>| {
        let mut buffer = [0; DATAGRAM_BYTES];
        while let Ok((length, from)) = port.socket.recv_from(&mut buffer) {
            let datagram = buffer[..length].into();
            if let Some(mut link) =
                port.links.get(&from).and_then(|&link| world.get_mut::<Link>(link))
            {
                link.recv.push_raw(datagram);
                continue;
            }
            let mut link = Link::default();
            link.recv.push_raw(datagram);
            let parts = (LinkOf { server: port.server }, link, Linked, PeerAddr(from));
            port.links.insert(from, world.spawn((parts, link_settings())).id());
        }
    });
}

fn send(port: Res<Port>, mut links: Query<(&mut Link, &PeerAddr)>) {
    for (mut link, to) in &mut links {
        for datagram in link.send.drain() {
            // To lightyear, a datagram that cannot be sent is one more that was lost.
            let _ = port.socket.send_to(&datagram, to.0);
        }
    }
}
