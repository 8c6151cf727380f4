//! The tilesets and templates that a map refers to.

use std::path::{Component, Path, PathBuf};

use super::node::{Flaw, Node};
use crate::map::MapError;
use crate::text;

const MAX_BYTES: u64 = 64 << 20;

/// Reads the file that `node` names, from the folder of the file that holds it, and has `read`
/// make something of its root. `read` is also given that file's own folder.
pub(super) fn open<T>(
    node: &Node,
    folder: &Path,
    (name, kind): (&str, &str),
    read: impl FnOnce(Node, &Path) -> Result<T, Flaw>,
) -> Result<T, Flaw> {
    let missing = || {
        node.flaw(format!(
            "the {kind} {name:?} is not there; put it where the map expects it, or beside the map"
        ))
    };
    let file = find(folder, name).ok_or_else(missing)?;
    let text = text::read(&file, MAX_BYTES)
        .map_err(|problem| node.flaw(format!("the {kind} {name:?} {problem}")))?;
    let made =
        Node::parse(&text, kind).and_then(|root| read(root, file.parent().unwrap_or(folder)));
    made.map_err(|flaw| node.flaw(format!("in its {kind} {}", MapError::new(&file, &text, flaw))))
}

/// A path may have been written on Windows: with backslashes, in another letter case, or from the
/// root of a drive that is not here. The last resort is a file of that name in the same folder.
fn find(folder: &Path, name: &str) -> Option<PathBuf> {
    let written = PathBuf::from(name.replace('\\', "/"));
    let follow = |path: &Path| {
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
    };
    follow(&written).or_else(|| follow(Path::new(written.file_name()?)))
}
