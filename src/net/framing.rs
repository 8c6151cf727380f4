//! How frames are delimited on a connection: by a length prefix, or as WebSocket messages.

/// Enough for most requests. The buffer grows to fit a longer one.
pub(super) const READ_BUFFER_BYTES: usize = 256;

const LAST_BINARY_FRAME: u8 = 0x82;

/// A WebSocket close frame with the code 1000. The real reason is in the `Closed` message that is
/// sent before it.
pub(super) const CLOSE: &[u8] = &[0x88, 2, 0x03, 0xe8];

/// How a listener's connections mark where a frame ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Framing {
    Lengths,
    WebSocket,
}

/// Turns length-prefixed frames into WebSocket messages.
pub(super) fn reframe(mut frames: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(frames.len() + 8);
    while let Some((frame, rest)) = crate::proto::framing::split(frames) {
        out.push(LAST_BINARY_FRAME);
        match frame.len() {
            length @ ..126 => out.push(length as u8),
            length @ ..65_536 => out.extend([126].into_iter().chain((length as u16).to_be_bytes())),
            length => out.extend([127].into_iter().chain((length as u64).to_be_bytes())),
        }
        out.extend_from_slice(frame);
        frames = rest;
    }
    out
}

#[cfg(test)]
mod tests {
    use tokio_stream::StreamExt;
    use tokio_tungstenite::WebSocketStream;
    use tokio_tungstenite::tungstenite::protocol::Role;

    use super::*;

    #[tokio::test]
    async fn a_frame_of_any_length_is_one_message() {
        let lengths = [0, 1, 125, 126, 65_535, 65_536, 1 << 20];
        let frames = lengths
            .map(|length: u32| [&length.to_be_bytes()[..], &vec![7; length as usize]].concat());
        let transport =
            tokio::io::join(std::io::Cursor::new(reframe(&frames.concat())), tokio::io::sink());
        let mut client = WebSocketStream::from_raw_socket(transport, Role::Client, None).await;
        for frame in frames {
            assert_eq!(client.next().await.unwrap().unwrap().into_data(), frame[4..]);
        }
    }
}
