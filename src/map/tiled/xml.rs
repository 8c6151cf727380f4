//! Tiled's XML files.

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::node::{Budget, Flaw, Node};

pub(super) fn read(text: &str) -> Result<Node, Flaw> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let (mut open, mut budget) = (Vec::<Node>::new(), Budget::default());
    loop {
        let offset = reader.buffer_position() as usize;
        let broken = |error: &dyn std::error::Error| (Some(offset), format!("broken XML: {error}"));
        match (reader.read_event().map_err(|error| broken(&error))?, open.last_mut()) {
            // A large layer has millions of these elements, so they are not stored as nodes.
            (Event::Start(tag), Some(parent))
                if tag.name().0 == "tile" && matches!(parent.name.as_str(), "data" | "chunk") =>
            {
                let attributes = attributes(&tag).map_err(|error| broken(&error))?;
                let tile = Node { name: "tile".into(), offset, attributes, ..Node::default() };
                parent.gids.push(tile.whole("gid")?.unwrap_or(0));
                reader.read_to_end(tag.name()).map_err(|error| broken(&error))?;
            }
            (Event::Start(tag), _) => {
                let attributes = attributes(&tag).map_err(|error| broken(&error))?;
                open.push(Node { attributes, ..budget.node(tag.name().0, offset, open.len())? });
            }
            (Event::Text(text), Some(node))
                if node.name == "property" || !text.trim().is_empty() =>
            {
                node.text += &text.xml10_content()
            }
            (Event::GeneralRef(name), Some(node)) => {
                node.text += &quick_xml::escape::unescape(&format!("&{};", &*name))
                    .map_err(|error| broken(&error))?;
            }
            (Event::End(_), _) => match (open.pop().unwrap_or_default(), open.last_mut()) {
                (root, None) => return Ok(root),
                (node, Some(parent)) => adopt(parent, node),
            },
            (Event::Eof, _) => {
                return Err((
                    Some(offset),
                    "the file ends too soon; it may have been cut short".into(),
                ));
            }
            _ => {}
        }
    }
}

fn attributes(tag: &BytesStart) -> Result<Vec<(String, String)>, quick_xml::Error> {
    // Tiled writes at most twenty attributes. The limit matters because each is checked against the
    // others for duplicates.
    let pairs = tag.attributes().take(64).map(|attribute| {
        let attribute = attribute?;
        Ok((
            attribute.key.0.into(),
            attribute.normalized_value(XmlVersion::Implicit1_0)?.into_owned(),
        ))
    });
    pairs.collect()
}

fn adopt(parent: &mut Node, node: Node) {
    match node.name.as_str() {
        "properties" => parent.children.extend(node.children),
        "data" => {
            parent.attributes.extend(node.attributes);
            parent.children.extend(node.children);
            (parent.text, parent.gids) = (node.text, node.gids);
        }
        _ => parent.children.push(node),
    }
}
