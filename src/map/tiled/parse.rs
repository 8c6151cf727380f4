//! Chooses between Tiled's XML and JSON formats.

use super::node::{Flaw, Node};
use super::{json, xml};

/// Parses a file in either format. Its root element must be a `kind`.
pub(super) fn parse(text: &str, kind: &str) -> Result<Node, Flaw> {
    let root = match text.trim_start().chars().next() {
        Some('<') => xml::read(text)?,
        Some('{') => json::read(text, kind)?,
        _ => {
            return Err((
                None,
                format!("this is neither XML nor JSON; save the {kind} from Tiled as one of those"),
            ));
        }
    };
    if root.name == kind {
        Ok(root)
    } else {
        Err(root.flaw(format!("this is a {:?}, not a Tiled {kind}", root.name)))
    }
}
