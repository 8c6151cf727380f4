//! A tile layer's cells, in each of Tiled's encodings.

use std::borrow::Cow;
use std::io::{BufReader, Read};

use base64::Engine;

/// The global tile ids of a layer, row by row. They are decoded only if the layer is used.
pub(super) enum TileData<'a> {
    Listed(Vec<u32>),
    Csv(Cow<'a, str>),
    Base64 { text: Cow<'a, str>, compression: String },
}

impl TileData<'_> {
    /// Calls `visit` with the index and id of each cell, of which there must be exactly `count`.
    pub fn read(&self, count: usize, mut visit: impl FnMut(usize, u32)) -> Result<(), String> {
        let mut gids = self.gids()?;
        for index in 0..count {
            visit(
                index,
                gids.next()
                    .ok_or_else(|| format!("has {index} cells, and the map has {count}"))??,
            );
        }
        // Stopping here is also what bounds the output of a compressed layer.
        gids.next()
            .transpose()?
            .map_or(Ok(()), |_| Err(format!("has more cells than the map's {count}")))
    }

    fn gids(&self) -> Result<Box<dyn Iterator<Item = Result<u32, String>> + '_>, String> {
        Ok(match self {
            Self::Listed(gids) => Box::new(gids.iter().copied().map(Ok)),
            Self::Csv(text) => Box::new(text.trim().split_terminator(',').map(|field| {
                let field = field.trim();
                field.parse().map_err(|_| {
                    format!(
                        "has {:?} where a tile number should be",
                        field.chars().take(20).collect::<String>()
                    )
                })
            })),
            Self::Base64 { text, compression } => {
                let mut bytes = BufReader::new(unpack(text, compression)?);
                Box::new(std::iter::from_fn(move || {
                    let mut gid = [0; 4];
                    match bytes.read_exact(&mut gid) {
                        Ok(()) => Some(Ok(u32::from_le_bytes(gid))),
                        Err(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => None,
                        Err(error) => Some(Err(format!("has damaged {compression} data: {error}"))),
                    }
                }))
            }
        })
    }
}

fn unpack(text: &str, compression: &str) -> Result<Box<dyn Read>, String> {
    let letters: Vec<u8> = text.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
    let bytes = base64::engine::general_purpose::STANDARD.decode(letters);
    let bytes =
        std::io::Cursor::new(bytes.map_err(|error| format!("has damaged base64 data: {error}"))?);
    Ok(match compression {
        "" => Box::new(bytes),
        "zlib" => Box::new(flate2::read::ZlibDecoder::new(bytes)),
        "gzip" => Box::new(flate2::read::GzDecoder::new(bytes)),
        "zstd" => Box::new(
            ruzstd::decoding::StreamingDecoder::new(bytes)
                .map_err(|error| format!("has damaged zstd data: {error}"))?,
        ),
        other => {
            return Err(format!(
                "has the unknown compression {other:?}; use zlib, gzip, zstd or none"
            ));
        }
    })
}
