//! The socket floor: a server that does nothing but write once to each client, 20 times a second.
//!
//! Usage: `floor CLIENTS [BYTES]`. It ends when a client leaves.

use std::error::Error;
use std::io::{self, ErrorKind, Write};
use std::net::{TcpListener, TcpStream};
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(50);
const DEFAULT_BYTES: usize = 105;

fn main() -> Result<(), Box<dyn Error>> {
    let mut numbers = std::env::args().skip(1).map(|text| text.parse::<usize>());
    let count = numbers.next().ok_or("usage: floor CLIENTS [BYTES]")??;
    let frame = vec![1; numbers.next().transpose()?.unwrap_or(DEFAULT_BYTES)];

    let listener = TcpListener::bind("127.0.0.1:0")?;
    eprintln!(r#"{{"message":"listening","tcp":"{}"}}"#, listener.local_addr()?);
    let mut clients = (0..count).map(|_| accept(&listener)).collect::<io::Result<Vec<_>>>()?;

    let mut due = Instant::now();
    loop {
        for client in &mut clients {
            // What does not fit is dropped, which the readers see as fewer bytes.
            if client.write(&frame).is_err_and(|error| error.kind() != ErrorKind::WouldBlock) {
                return Ok(());
            }
        }
        let now = Instant::now();
        due = now.max(due + TICK);
        std::thread::sleep(due - now);
    }
}

fn accept(listener: &TcpListener) -> io::Result<TcpStream> {
    let (client, _) = listener.accept()?;
    client.set_nodelay(true)?;
    client.set_nonblocking(true)?;
    Ok(client)
}
