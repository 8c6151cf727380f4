//! Several socket writes in one system call, through Linux's io_uring.

use super::Outbox;

#[cfg(target_os = "linux")]
pub(crate) use linux::{check, send};

#[cfg(not(target_os = "linux"))]
pub(crate) fn check() -> std::io::Result<()> {
    Err(std::io::Error::other("only Linux has it"))
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn send<'a>(_: impl Iterator<Item = (&'a Outbox, &'a [u8])>) -> bool {
    false
}

#[cfg(target_os = "linux")]
mod linux {
    use std::cell::RefCell;
    use std::io;
    use std::os::fd::AsRawFd;

    use io_uring::{IoUring, Probe, opcode, types};
    use smallvec::SmallVec;

    use super::Outbox;
    use crate::net::dispatch::CHUNK;

    thread_local! {
        static RING: RefCell<Option<IoUring>> = RefCell::new(open().ok());
    }

    fn open() -> io::Result<IoUring> {
        let (ring, mut probe) = (IoUring::new(CHUNK as u32)?, Probe::new());
        ring.submitter().register_probe(&mut probe)?;
        probe
            .is_supported(opcode::Send::CODE)
            .then_some(ring)
            .ok_or_else(|| io::Error::other("this kernel's cannot send"))
    }

    /// Why it cannot be used, if it cannot. Container runtimes often forbid it.
    pub(crate) fn check() -> io::Result<()> {
        open().map(drop)
    }

    /// As [`Outbox::send`] for each of up to [`CHUNK`] different connections. Returns `false`, having sent
    /// nothing, if this thread has no ring.
    pub(crate) fn send<'a>(writes: impl Iterator<Item = (&'a Outbox, &'a [u8])>) -> bool {
        RING.with_borrow_mut(|own| {
            let Some(ring) = own else { return false };
            let sendings: SmallVec<[_; CHUNK]> =
                writes.filter_map(|(link, frames)| link.begin(link.for_the_wire(frames))).collect();
            let (mut written, mut pending) = ([0; CHUNK], 0);
            for (index, sending) in sendings.iter().enumerate().take(CHUNK) {
                let Some((socket, bytes)) = sending.direct() else { continue };
                let entry = opcode::Send::new(
                    types::Fd(socket.as_ref().as_raw_fd()),
                    bytes.as_ptr(),
                    bytes.len() as u32,
                )
                .flags(libc::MSG_DONTWAIT | libc::MSG_NOSIGNAL);
                // SAFETY: `sendings` keeps the socket and the bytes until every completion has been taken
                // below, or the ring is gone. MSG_DONTWAIT has a send end within the call that submits it.
                #[allow(
                    unsafe_code,
                    reason = "a write takes an eighth less CPU this way: see docs/performance.md"
                )]
                let pushed =
                    unsafe { ring.submission().push(&entry.build().user_data(index as u64)) };
                pending += usize::from(pushed.is_ok());
            }
            while pending > 0 {
                let outcome = ring.submit_and_wait(pending);
                for done in ring.completion() {
                    // After an error the bytes are queued, and the connection's task meets the same error.
                    (written[done.user_data() as usize], pending) =
                        (done.result().max(0) as usize, pending - 1);
                }
                if outcome.is_err_and(|error| error.kind() != io::ErrorKind::Interrupted) {
                    *own = None;
                    break;
                }
            }
            sendings
                .into_iter()
                .zip(written.into_iter().chain(std::iter::repeat(0)))
                .for_each(|(sending, written)| sending.end(written));
            true
        })
    }
}
