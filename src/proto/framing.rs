//! Frames on a stream of bytes, each behind its length as four big-endian bytes.

use bytes::BufMut;
use prost::Message;

/// Adds a frame to a buffer that grows.
pub fn put(frame: &impl Message, out: &mut impl BufMut) {
    out.put_u32(frame.encoded_len() as u32);
    _ = frame.encode(out);
}

/// The first frame and the rest, if the first is whole.
pub fn split(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = bytes.split_first_chunk()?;
    rest.split_at_checked(u32::from_be_bytes(*length) as usize)
}
