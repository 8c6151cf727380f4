//! A client on lightyear's netcode that moves, pings and acknowledges, but decodes no view.

use std::time::{Duration, Instant};

use bevy_replicon::postcard_utils;
use bytes::Bytes;
use lightyear::prelude::client::NetcodeClient;
use lightyear::prelude::{Link, Ping, Pong};
use lightyear_peer::load::Route;
use lightyear_peer::protocol::{PING_EVERY, RESEND_AFTER};
use lightyear_serde::reader::Reader;
use lightyear_serde::writer::Writer;
use lightyear_serde::{SerializationError, ToBytes};

use crate::Outcome;
use crate::client::ClientApp;
use crate::wire::{ACK_ONLY, Acks, DATA, Header, Ids, Message, encode};

/// Keeps a packet under netcode's limit, however much is waiting for a server that has stalled.
const FULL_BYTES: usize = 600;
/// Where a message of mutations has the index by which it is acknowledged.
const MUTATE_INDEX: std::ops::Range<usize> = 1..3;

struct Outgoing {
    message: Message,
    /// The packet that last carried it, and when.
    sent: Option<(u16, Instant)>,
}

pub struct Bare {
    pub link: Link,
    netcode: NetcodeClient,
    ids: Ids,
    stepped: Instant,
    ping_due: Instant,
    acks: Acks,
    owes_ack: bool,
    server_tick: u32,
    outbox: Vec<Outgoing>,
    next_packet: u16,
    next_ping: u16,
    next_move: u16,
    next_mutation_ack: u16,
    writer: Writer,
}

fn advance(counter: &mut u16) -> u16 {
    std::mem::replace(counter, counter.wrapping_add(1))
}

impl Bare {
    pub fn connect(mut netcode: NetcodeClient, ids: Ids) -> Self {
        netcode.inner.connect();
        let now = Instant::now();
        Self {
            link: Link::default(),
            netcode,
            ids,
            stepped: now,
            ping_due: now,
            acks: Acks::NONE,
            owes_ack: false,
            server_tick: 0,
            outbox: Vec::new(),
            next_packet: 0,
            next_ping: 0,
            next_move: 0,
            next_mutation_ack: 0,
            writer: Writer::default(),
        }
    }

    pub fn is_connected(&self) -> bool {
        self.netcode.inner.is_connected()
    }

    pub fn queue(&mut self, route: Route) -> Outcome {
        let mut body = encode(self.ids.route)?.to_vec();
        postcard_utils::to_extend_mut(&route, &mut body)?;
        let id = advance(&mut self.next_move);
        self.post(self.ids.moves, Some(id), body.into());
        Ok(())
    }

    /// Reads all that is on the link, and answers it with at most one packet.
    pub fn step(&mut self, usher: &mut ClientApp) -> Outcome {
        let now = Instant::now();
        let was_connected = self.is_connected();
        // Once it is in, netcode's clock stands still, or it would pile up keep-alives that only
        // lightyear's systems can send. The swarm watches for silence instead.
        let elapsed = if was_connected { Duration::ZERO } else { now - self.stepped };
        self.stepped = now;
        self.netcode.inner.try_update(elapsed.as_secs_f64(), &mut self.link.recv)?;
        if self.netcode.inner.is_error() {
            return Err(format!("netcode says {:?}", self.netcode.inner.state()).into());
        }
        if !was_connected {
            usher.flush_handshake(&mut self.netcode, &mut self.link);
        }
        if !self.is_connected() {
            return Ok(());
        }
        let mut indices = Vec::new();
        while let Some(packet) = self.link.recv.pop() {
            self.read(packet.freeze().into(), &mut indices)?;
        }
        if !indices.is_empty() {
            let id = advance(&mut self.next_mutation_ack);
            self.post(self.ids.mutation_acks, Some(id), indices.into());
        }
        if now >= self.ping_due {
            self.ping_due = now + PING_EVERY;
            let ping = Ping { id: advance(&mut self.next_ping).into() };
            self.post(self.ids.pings, None, encode((self.ids.ping, ping))?);
        }
        self.write(now)
    }

    fn post(&mut self, channel: u16, id: Option<u16>, body: Bytes) {
        let message = Message { channel, id: id.map(Into::into), body };
        self.outbox.push(Outgoing { message, sent: None });
    }

    fn read(
        &mut self,
        mut packet: Reader,
        indices: &mut Vec<u8>,
    ) -> Result<(), SerializationError> {
        let header = Header::read(&mut packet)?;
        self.acks.add(header.packet);
        self.owes_ack |= header.kind != ACK_ONLY;
        self.server_tick = header.tick;
        self.outbox.retain(|out| !out.sent.is_some_and(|(packet, _)| header.acks.cover(packet)));
        Message::read_all(&mut packet, |Message { channel, body, .. }| {
            if channel == self.ids.mutations {
                indices.extend(body.get(MUTATE_INDEX).ok_or(SerializationError::InvalidValue)?);
            } else if channel == self.ids.pings {
                let mut body = Reader::from(body);
                if u16::from_bytes(&mut body)? == self.ids.ping {
                    let ping_id = Ping::from_bytes(&mut body)?.id;
                    let pong = Pong { ping_id, frame_time: Default::default() };
                    self.post(channel, None, encode((self.ids.pong, pong))?);
                }
            }
            Ok(())
        })
    }

    fn write(&mut self, now: Instant) -> Outcome {
        let is_due = |out: &Outgoing| out.sent.is_none_or(|(_, at)| now - at > RESEND_AFTER);
        let kind = if self.outbox.iter().any(is_due) { DATA } else { ACK_ONLY };
        if !std::mem::take(&mut self.owes_ack) && kind == ACK_ONLY {
            return Ok(());
        }
        let packet = advance(&mut self.next_packet);
        Header { kind, packet, acks: self.acks, tick: self.server_tick }.write(&mut self.writer)?;
        for out in self.outbox.iter_mut().filter(|out| is_due(out)) {
            if self.writer.len() < FULL_BYTES {
                out.message.write(&mut self.writer)?;
                out.sent = Some((packet, now));
            }
        }
        self.outbox.retain(|out| out.message.id.is_some() || out.sent.is_none());
        Ok(self.netcode.inner.send(self.writer.take_written(), &mut self.link.send)?)
    }
}
