//! The socket floor: the cost of a load's reads and writes, with no work between them.
//!
//! `floor server CLIENTS WRITES_A_SECOND BYTES` writes to its clients in turn, in 20 ticks a second.
//! `floor swarm CLIENTS WARM_UP_SECONDS SECONDS --addr ADDRESS` has each of them send one request a second.
//! Both read whatever comes at once, as Waystride and its own swarm do.

mod sockets;

use std::error::Error;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::time::{Duration, Instant};

use sockets::Sockets;

const TICKS_A_SECOND: u32 = 20;
/// The size of a Move on the wire.
const REQUEST: [u8; 30] = [1; 30];

type Outcome = Result<(), Box<dyn Error>>;

fn main() -> Outcome {
    let words: Vec<String> = std::env::args().skip(1).collect();
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["server", clients, writes, bytes] => serve(clients.parse()?, writes.parse()?, bytes.parse()?),
        ["swarm", clients, warm_up, seconds, "--addr", address] => {
            swarm(clients.parse()?, [warm_up.parse()?, seconds.parse()?], address.parse()?)
        }
        _ => Err("usage: floor server CLIENTS WRITES BYTES, or floor swarm CLIENTS WARM_UP SECONDS --addr A".into()),
    }
}

/// It ends when a client leaves.
fn serve(clients: usize, writes_a_second: u32, bytes: usize) -> Outcome {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    eprintln!(r#"{{"message":"listening","tcp":"{}"}}"#, listener.local_addr()?);
    let mut sockets = Sockets::new(listener.incoming().take(clients))?;
    let (frames, mut due) = (vec![1; bytes], Instant::now());
    loop {
        for _ in 0..writes_a_second.div_ceil(TICKS_A_SECOND) {
            sockets.write_next(&frames)?;
        }
        due = Instant::now().max(due + Duration::from_secs(1) / TICKS_A_SECOND);
        sockets.read_until(due)?;
    }
}

/// Prints the part of `waystride-loadtest`'s report that applies.
fn swarm(clients: u32, seconds: [u32; 2], address: SocketAddr) -> Outcome {
    if !address.ip().is_loopback() {
        return Err("the address must be on loopback".into());
    }
    let connect = |number: u32| {
        // The server's queue of new connections is short.
        std::thread::sleep(Duration::from_millis(number.is_multiple_of(16).into()));
        TcpStream::connect(address)
    };
    let mut sockets = Sockets::new((0..clients).map(connect))?;
    let mut play = |seconds: u32| {
        let (started, before) = (Instant::now(), sockets.received);
        for number in 1..=seconds * clients {
            sockets.read_until(started + Duration::from_secs(number.into()) / clients)?;
            sockets.write_next(&REQUEST)?;
        }
        let bytes = (sockets.received - before) as f64;
        std::io::Result::Ok(bytes / f64::from(clients) / started.elapsed().as_secs_f64())
    };
    play(seconds[0])?;
    eprintln!("measuring");
    let rate = play(seconds[1])?;
    println!(
        r#"{{"passed":true,"connected":{clients},"bytes_per_bot_second":{rate},"errors":[]}}"#
    );
    Ok(())
}
