//! Frames on a stream of bytes. Each frame is preceded by its length.

use bytes::Buf;
use prost::Message;
use tokio::io::AsyncRead;
use tokio_util::codec::{FramedRead, LengthDelimitedCodec};

use super::ConnectionError;
use crate::proto::{self, ServerFrame};

pub(super) type Frames<R> = FramedRead<R, LengthDelimitedCodec>;

pub(super) fn read_frames<R: AsyncRead>(reader: R) -> Frames<R> {
    let codec =
        LengthDelimitedCodec::builder().max_frame_length(proto::MAX_SERVER_FRAME).new_codec();
    FramedRead::new(reader, codec)
}

/// Decodes one frame of either form, without its length.
pub(super) fn decode_frame(bytes: impl Buf) -> Result<ServerFrame, ConnectionError> {
    Ok(proto::CompactFrame::decode(bytes)?.expand()?)
}

/// Decodes and [expands](proto::CompactFrame::expand) a run of length-prefixed frames, such as a scene's output for one client.
pub fn split_frames(
    mut bytes: &[u8],
) -> impl Iterator<Item = Result<ServerFrame, ConnectionError>> {
    std::iter::from_fn(move || {
        let all = std::mem::take(&mut bytes);
        let Some((frame, rest)) = proto::framing::split(all) else {
            return (!all.is_empty()).then_some(Err(ConnectionError::Disconnected));
        };
        bytes = rest;
        Some(decode_frame(frame))
    })
}
