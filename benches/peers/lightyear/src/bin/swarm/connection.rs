//! One bot's UDP socket, and the client behind it.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::{Duration, Instant};

use lightyear::prelude::Link;
use lightyear_peer::load::Route;
use lightyear_peer::protocol::{DATAGRAM_BYTES, TIMEOUT_SECONDS};
use mio::net::UdpSocket;
use mio::{Interest, Registry, Token};

use crate::Outcome;
use crate::bare::Bare;
use crate::bot::Bot;
use crate::client::ClientApp;
use crate::tally::Tally;
use crate::witness::Witness;

pub enum Role {
    Bare(Box<Bare>),
    Witness(Box<Witness>),
}

impl Role {
    fn link(&mut self) -> &mut Link {
        match self {
            Self::Bare(bare) => &mut bare.link,
            Self::Witness(witness) => witness.client.part::<Link>().into_inner(),
        }
    }
}

pub struct Connection {
    socket: UdpSocket,
    role: Role,
    heard: Instant,
}

impl Connection {
    pub fn open(
        server: SocketAddr,
        role: Role,
        registry: &Registry,
        number: usize,
    ) -> Outcome<Self> {
        let mut socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0).into())?;
        socket.connect(server)?;
        registry.register(&mut socket, Token(number), Interest::READABLE)?;
        Ok(Self { socket, role, heard: Instant::now() })
    }

    pub fn is_connected(&self) -> bool {
        match &self.role {
            Role::Bare(bare) => bare.is_connected(),
            Role::Witness(witness) => witness.is_connected(),
        }
    }

    pub fn queue(&mut self, route: Route) -> Outcome {
        match &mut self.role {
            Role::Bare(bare) => bare.queue(route)?,
            Role::Witness(witness) => witness.queue(route),
        }
        Ok(())
    }

    /// Reads all that has come, lets the client act on it, and sends what the client has to say.
    pub fn serve(&mut self, usher: &mut ClientApp, bots: &[Bot], tally: &mut Tally) -> Outcome {
        let mut buffer = [0; DATAGRAM_BYTES];
        let now = Instant::now();
        loop {
            let length = match self.socket.recv(&mut buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                received => received?,
            };
            tally.received_bytes += length;
            self.heard = now;
            self.role.link().recv.push_raw(buffer[..length].into());
        }
        if now - self.heard > Duration::from_secs(TIMEOUT_SECONDS as u64) {
            return Err("the server fell silent".into());
        }
        match &mut self.role {
            Role::Bare(bare) => bare.step(usher)?,
            Role::Witness(witness) => witness.step(bots, tally),
        }
        for datagram in self.role.link().send.drain() {
            self.socket.send(&datagram)?;
        }
        Ok(())
    }
}
