//! As much of lightyear's packet format as a client needs to acknowledge what it is sent.

use std::any::TypeId;

use bevy::prelude::World;
use bytes::Bytes;
use lightyear::prelude::{ChannelRegistry, MessageRegistry, Ping, PingChannel, Pong};
use lightyear::transport::packet::message::MessageId;
use lightyear_peer::load::Route;
use lightyear_peer::protocol::Moves;
use lightyear_replication::channels::{RepliconMutationAcksChannel, RepliconMutationsChannel};
use lightyear_serde::reader::{ReadInteger, ReadVarInt, Reader};
use lightyear_serde::writer::{WriteInteger, Writer};
use lightyear_serde::{SerializationError, ToBytes};

type Coded<T = ()> = Result<T, SerializationError>;

pub const DATA: u8 = 0;
const FRAGMENT: u8 = 1;
pub const ACK_ONLY: u8 = 4;

/// The numbers that lightyear gave to channels and messages as they were registered.
#[derive(Clone, Copy)]
pub struct Ids {
    pub pings: u16,
    pub moves: u16,
    pub mutations: u16,
    pub mutation_acks: u16,
    pub ping: u16,
    pub pong: u16,
    pub route: u16,
}

impl Ids {
    pub fn of(world: &World) -> Option<Self> {
        let channels = world.resource::<ChannelRegistry>();
        let messages = &world.resource::<MessageRegistry>().kind_map;
        let channel = |kind: TypeId| channels.get_net_from_kind(&kind.into()).copied();
        let message = |kind: TypeId| messages.net_id(&kind.into()).copied();
        Some(Self {
            pings: channel(TypeId::of::<PingChannel>())?,
            moves: channel(TypeId::of::<Moves>())?,
            mutations: channel(TypeId::of::<RepliconMutationsChannel>())?,
            mutation_acks: channel(TypeId::of::<RepliconMutationAcksChannel>())?,
            ping: message(TypeId::of::<Ping>())?,
            pong: message(TypeId::of::<Pong>())?,
            route: message(TypeId::of::<Route>())?,
        })
    }
}

/// The latest packet that has arrived, and a bit for each of the 32 before it.
#[derive(Clone, Copy)]
pub struct Acks {
    latest: u16,
    earlier: u32,
}

impl Acks {
    pub const NONE: Self = Self { latest: u16::MAX, earlier: 0 };

    /// Loopback keeps packets in order, so each is later than the last.
    pub fn add(&mut self, packet: u16) {
        let gap = u32::from(packet.wrapping_sub(self.latest));
        self.earlier = self.earlier.unbounded_shl(gap) | 1u32.unbounded_shl(gap.wrapping_sub(1));
        self.latest = packet;
    }

    pub fn cover(self, packet: u16) -> bool {
        let age = u32::from(self.latest.wrapping_sub(packet));
        age == 0 || self.earlier.unbounded_shr(age - 1) & 1 == 1
    }
}

pub struct Header {
    pub kind: u8,
    pub packet: u16,
    pub acks: Acks,
    pub tick: u32,
}

impl Header {
    /// Leaves `reader` at the first whole message.
    pub fn read(reader: &mut Reader) -> Coded<Self> {
        let (kind, packet) = (reader.read_u8()?, reader.read_u16()?);
        let acks = Acks { latest: reader.read_u16()?, earlier: reader.read_u32()? };
        let tick = reader.read_u32()?;
        if kind == FRAGMENT {
            // Only updates are long enough to be split, and the packet's acknowledgement covers them.
            let (_channel, _message) = (reader.read_varint()?, reader.read_u16()?);
            let (index, _count) = (reader.read_varint()?, reader.read_varint()?);
            if index == 0 {
                let _compression = reader.read_u8()?;
            }
            Bytes::from_bytes(reader)?;
        }
        Ok(Self { kind, packet, acks, tick })
    }

    pub fn write(&self, writer: &mut Writer) -> Coded {
        writer.write_u8(self.kind)?;
        writer.write_u16(self.packet)?;
        writer.write_u16(self.acks.latest)?;
        writer.write_u32(self.acks.earlier)?;
        Ok(writer.write_u32(self.tick)?)
    }
}

pub struct Message {
    pub channel: u16,
    /// Its place in a reliable channel.
    pub id: Option<MessageId>,
    pub body: Bytes,
}

impl Message {
    pub fn read_all(reader: &mut Reader, mut each: impl FnMut(Self) -> Coded) -> Coded {
        while reader.has_remaining() {
            let channel = u16::from_bytes(reader)?;
            for _ in 0..reader.read_u8()? {
                let (id, body) = ToBytes::from_bytes(reader)?;
                each(Self { channel, id, body })?;
            }
        }
        Ok(())
    }

    /// Writes it as a batch of one.
    pub fn write(&self, writer: &mut Writer) -> Coded {
        (self.channel, 1u8, self.id).to_bytes(writer)?;
        self.body.to_bytes(writer)
    }
}

pub fn encode(value: impl ToBytes) -> Coded<Bytes> {
    let mut writer = Writer::with_capacity(value.bytes_len());
    value.to_bytes(&mut writer)?;
    Ok(writer.into_bytes())
}
