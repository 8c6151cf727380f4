//! Text files as people save them.

use std::io::Read;
use std::path::{Component, Path, PathBuf};

/// Reads a file of at most `limit` bytes.
pub(crate) fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| match file.metadata()?.len() {
        size if size > limit => Ok(usize::MAX),
        // A pipe has no size until it has been read.
        _ => file.take(limit + 1).read_to_end(&mut bytes),
    });
    if read.map_err(|error| format!("cannot be read: {error}"))? as u64 > limit {
        return Err(format!("is larger than the limit of {} MiB", limit >> 20));
    }
    Ok(bytes)
}

/// Reads a file of at most `limit` bytes, and [`decode`]s it.
pub(crate) fn read(path: &Path, limit: u64) -> Result<String, String> {
    decode(read_bytes(path, limit)?)
}

/// Takes bytes as UTF-8, or as UTF-16 if their byte-order mark says so.
pub(crate) fn decode(bytes: Vec<u8>) -> Result<String, String> {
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

/// The file at a path from a folder, whatever the letter case of its parts.
pub(crate) fn find(folder: &Path, path: &Path) -> Option<PathBuf> {
    let step = |so_far: PathBuf, part: Component| {
        let (exact, wanted) =
            (so_far.join(part), part.as_os_str().to_string_lossy().to_lowercase());
        let alike = || {
            let entries = so_far.join(".").read_dir().ok()?.flatten();
            entries
                .filter(|entry| entry.file_name().to_string_lossy().to_lowercase() == wanted)
                .map(|entry| entry.path())
                .min()
        };
        if exact.exists() { Some(exact) } else { alike() }
    };
    path.components().try_fold(folder.to_owned(), step).filter(|file| file.is_file())
}
