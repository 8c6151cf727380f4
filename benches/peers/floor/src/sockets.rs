//! Connections that are written to in turn, and read through epoll.

use std::io::{self, ErrorKind, Read, Write};
use std::time::Instant;

use mio::net::TcpStream;
use mio::{Events, Interest, Poll, Token};

pub struct Sockets {
    all: Vec<TcpStream>,
    /// The one that was written to last.
    turn: usize,
    poll: Poll,
    events: Events,
    buffer: Vec<u8>,
    /// All the bytes that have been read.
    pub received: usize,
}

/// Bytes that do not fit are dropped, which the other side sees as fewer bytes.
fn unless_blocked(outcome: io::Result<usize>) -> io::Result<usize> {
    outcome.or_else(|error| if error.kind() == ErrorKind::WouldBlock { Ok(0) } else { Err(error) })
}

impl Sockets {
    pub fn new(streams: impl Iterator<Item = io::Result<std::net::TcpStream>>) -> io::Result<Self> {
        let (poll, mut all) = (Poll::new()?, Vec::new());
        for stream in streams {
            let stream = stream?;
            stream.set_nodelay(true)?;
            stream.set_nonblocking(true)?;
            let mut stream = TcpStream::from_std(stream);
            poll.registry().register(&mut stream, Token(all.len()), Interest::READABLE)?;
            all.push(stream);
        }
        if all.is_empty() {
            return Err(io::Error::other("there must be at least one client"));
        }
        let (events, buffer) = (Events::with_capacity(64), vec![0; 64 << 10]);
        Ok(Self { all, turn: 0, poll, events, buffer, received: 0 })
    }

    pub fn write_next(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.turn = (self.turn + 1) % self.all.len();
        unless_blocked(self.all[self.turn].write(bytes)).map(drop)
    }

    /// One read takes all that a socket has, so there is no second one to find it empty.
    pub fn read_until(&mut self, deadline: Instant) -> io::Result<()> {
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            self.poll.poll(&mut self.events, Some(left))?;
            for event in &self.events {
                self.received += unless_blocked(self.all[event.token().0].read(&mut self.buffer))?;
            }
        }
        Ok(())
    }
}
