//! Text files as people save them.

use std::io::Read;
use std::path::Path;

/// Reads a file of at most `limit` bytes as UTF-8, or as UTF-16 if its byte-order mark says so.
pub(crate) fn read(path: &Path, limit: u64) -> Result<String, String> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| match file.metadata()?.len() {
        size if size > limit => Ok(usize::MAX),
        // A pipe has no size until it has been read.
        _ => file.take(limit + 1).read_to_end(&mut bytes),
    });
    if read.map_err(|error| format!("cannot be read: {error}"))? as u64 > limit {
        return Err(format!("is larger than the limit of {} MiB", limit >> 20));
    }
    match encoding_rs::Encoding::for_bom(&bytes) {
        Some((encoding, mark)) => encoding
            .decode_without_bom_handling_and_without_replacement(&bytes[mark..])
            .map(Into::into)
            .ok_or_else(|| {
                format!("is marked as {} but is not; save it as UTF-8", encoding.name())
            }),
        None => String::from_utf8(bytes).map_err(|error| {
            let line = line_at(error.as_bytes(), error.utf8_error().valid_up_to());
            format!("is not UTF-8 at line {line}; save it as UTF-8")
        }),
    }
}

/// The number, from 1, of the line that holds a byte.
pub(crate) fn line_at(text: impl AsRef<[u8]>, offset: usize) -> usize {
    1 + text.as_ref().iter().take(offset).filter(|&&byte| byte == b'\n').count()
}
