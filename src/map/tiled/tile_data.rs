//! A tile layer's cells, in each of Tiled's encodings.

use std::io::{BufReader, Read};

use base64::Engine;
use glam::UVec2;

use super::node::{Flaw, Node};
use crate::grid::Cell;

/// The limit on a chunk's position and size, so that its cell coordinates cannot overflow.
const MAX_COORDINATE: u32 = 1 << 26;

#[derive(Debug)]
enum Data {
    Listed(Vec<u32>),
    Csv(String),
    Base64 { text: String, compression: String },
}

/// A rectangle of a layer. It stays encoded, so that a map of many layers takes little memory.
#[derive(Debug)]
pub(super) struct Chunk {
    pub offset: usize,
    first: Cell,
    size: UVec2,
    data: Data,
}

impl Chunk {
    /// A layer's chunks. A layer of a finite map has one chunk, of the map's size.
    pub fn all(mut layer: Node, finite: Option<UVec2>) -> Result<Vec<Self>, Flaw> {
        let compression = layer.get("compression").unwrap_or_default().to_owned();
        let encoding = layer.get("encoding").map(str::to_owned);
        let new = |node: Node, first: Cell, size: UVec2| {
            if first.col.unsigned_abs().max(first.row.unsigned_abs()).max(size.max_element())
                > MAX_COORDINATE
            {
                return Err(node.flaw(format!(
                    "a chunk must lie within {MAX_COORDINATE} cells of the origin"
                )));
            }
            let data = match node.get("encoding").or(encoding.as_deref()) {
                None => Data::Listed(node.gids),
                Some("csv") => Data::Csv(node.text),
                Some("base64") => {
                    Data::Base64 { text: node.text, compression: compression.clone() }
                }
                Some(other) => {
                    return Err(
                        node.flaw(format!("the encoding {other:?} is unknown; use csv or base64"))
                    );
                }
            };
            Ok(Self { offset: node.offset, first, size, data })
        };
        if let Some(size) = finite {
            let first =
                Cell { col: layer.whole("x")?.unwrap_or(0), row: layer.whole("y")?.unwrap_or(0) };
            return Ok(vec![new(layer, first, size)?]);
        }
        if !layer.text.trim().is_empty() || !layer.gids.is_empty() {
            return Err(layer.flaw("the map is infinite, but this layer's tiles are not in chunks"));
        }
        let chunks = layer.children.extract_if(.., |child| child.name == "chunk").map(|chunk| {
            let first = Cell { col: chunk.required("x")?, row: chunk.required("y")? };
            let size = UVec2::new(chunk.required("width")?, chunk.required("height")?);
            new(chunk, first, size)
        });
        chunks.collect()
    }

    pub fn cells(&self) -> u64 {
        self.size.as_u64vec2().element_product()
    }

    /// Calls `visit` with each cell and its global tile id. The data must have exactly one id for
    /// each cell.
    pub fn read(
        &self,
        mut visit: impl FnMut(Cell, u32) -> Result<(), String>,
    ) -> Result<(), String> {
        let (mut gids, count, mut read) = (self.gids()?, self.cells(), 0_u64);
        for row in (self.first.row..).take(if count == 0 { 0 } else { self.size.y as usize }) {
            for col in (self.first.col..).take(self.size.x as usize) {
                let gid = gids
                    .next()
                    .ok_or_else(|| format!("has {read} cells where there should be {count}"))??;
                visit(Cell { col, row }, gid)
                    .map_err(|problem| format!("{problem}, at column {col}, row {row}"))?;
                read += 1;
            }
        }
        // Stopping here also limits how much a compressed layer can expand.
        gids.next()
            .transpose()?
            .map_or(Ok(()), |_| Err(format!("has more cells than the {count} that it should")))
    }

    fn gids(&self) -> Result<Box<dyn Iterator<Item = Result<u32, String>> + '_>, String> {
        Ok(match &self.data {
            Data::Listed(gids) => Box::new(gids.iter().copied().map(Ok)),
            Data::Csv(text) => Box::new(text.trim().split_terminator(',').map(|field| {
                let field = field.trim();
                field.parse().map_err(|_| {
                    format!(
                        "has {:?} where a tile number should be",
                        field.chars().take(20).collect::<String>()
                    )
                })
            })),
            Data::Base64 { text, compression } => {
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
