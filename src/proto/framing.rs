//! Frames on a byte stream. Each starts with its length, as four big-endian bytes.

use bytes::BufMut;
use prost::Message;

/// Appends a frame, with its length, to a growable buffer.
pub fn put(frame: &impl Message, out: &mut impl BufMut) {
    out.put_u32(frame.encoded_len() as u32);
    _ = frame.encode(out);
}

/// Splits off the first frame. Returns it and the remaining bytes, or `None` if the frame is incomplete.
pub fn split(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = bytes.split_first_chunk()?;
    rest.split_at_checked(u32::from_be_bytes(*length) as usize)
}
