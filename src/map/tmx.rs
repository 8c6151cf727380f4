//! Tiled's XML format.

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::{Flaw, TileData, TileLayer, TileMap};

pub(super) fn read(text: &str) -> Result<TileMap<'_>, Flaw> {
    if !text.trim_start().starts_with('<') {
        return Err((None, "this is not XML; save the map from Tiled as a .tmx file".into()));
    }
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let mut map = None;
    loop {
        let offset = reader.buffer_position() as usize;
        let event = reader.read_event().map_err(|error| {
            (Some(reader.error_position() as usize), format!("broken XML: {error}"))
        })?;
        let step = match (event, &mut map) {
            (Event::Start(tag), None) => header(&tag).map(|header| map = Some(header)),
            (Event::Start(tag), Some(map)) => element(&tag, offset, map),
            (Event::Text(more), Some(map)) => {
                if let Some(TileLayer {
                    data: TileData::Csv(text) | TileData::Base64 { text, .. },
                    ..
                }) = map.layers.last_mut()
                    && text.is_empty()
                    && !more.trim().is_empty()
                {
                    *text = more.into_inner();
                }
                Ok(())
            }
            (Event::End(tag), Some(_)) if tag.name().0 == "map" => break,
            (Event::Eof, _) => {
                Err("the file ends before </map>; it may have been cut short".into())
            }
            _ => Ok(()),
        };
        step.map_err(|problem| (Some(offset), problem))?;
    }
    map.ok_or((None, "there is no <map>".into()))
}

fn header<'a>(tag: &BytesStart) -> Result<TileMap<'a>, String> {
    if tag.name().0 != "map" {
        return Err(format!("this is a <{}>, not a Tiled <map>", tag.name().0));
    }
    let orientation = attribute(tag, "orientation")?;
    if !orientation.eq_ignore_ascii_case("orthogonal") {
        return Err(format!(
            "the orientation is {orientation:?}, and only \"orthogonal\" maps can be read"
        ));
    }
    if attribute(tag, "infinite")? == "1" {
        return Err("the map is infinite; untick Infinite in Tiled's map properties".into());
    }
    Ok(TileMap {
        width: number(tag, "width")?,
        height: number(tag, "height")?,
        first_gids: Vec::new(),
        layers: Vec::new(),
        object_layers: Vec::new(),
    })
}

/// Layers inside groups count like any others, so nesting needs no state.
fn element(tag: &BytesStart, offset: usize, map: &mut TileMap) -> Result<(), String> {
    match (tag.name().0, map.layers.last_mut()) {
        ("tileset", _) => map.first_gids.push(number(tag, "firstgid")?),
        ("objectgroup", _) => map.object_layers.push(attribute(tag, "name")?),
        ("layer", _) => map.layers.push(TileLayer {
            name: attribute(tag, "name")?,
            offset,
            data: TileData::Listed(Vec::new()),
        }),
        // An embedded image has <data> too, and it must not replace a layer's.
        ("data", Some(TileLayer { data, .. })) if matches!(&*data, TileData::Listed(gids) if gids.is_empty()) => {
            match attribute(tag, "encoding")?.as_str() {
                "" => {}
                "csv" => *data = TileData::Csv("".into()),
                "base64" => {
                    *data = TileData::Base64 {
                        text: "".into(),
                        compression: attribute(tag, "compression")?,
                    }
                }
                other => {
                    return Err(format!("the encoding {other:?} is unknown; use csv or base64"));
                }
            }
        }
        // A tileset's <tile> has an id, and a layer's does not.
        ("tile", Some(TileLayer { data: TileData::Listed(gids), .. }))
            if attribute(tag, "id")?.is_empty() =>
        {
            gids.push(if attribute(tag, "gid")?.is_empty() { 0 } else { number(tag, "gid")? });
        }
        _ => {}
    }
    Ok(())
}

/// An attribute's value, which is empty if it is absent.
fn attribute(tag: &BytesStart, name: &str) -> Result<String, String> {
    let broken =
        |error: &dyn std::error::Error| format!("broken XML in <{}>: {error}", tag.name().0);
    let Some(attribute) = tag.try_get_attribute(name).map_err(|error| broken(&error))? else {
        return Ok(String::new());
    };
    Ok(attribute
        .normalized_value(XmlVersion::Implicit1_0)
        .map_err(|error| broken(&error))?
        .into_owned())
}

fn number(tag: &BytesStart, name: &str) -> Result<u32, String> {
    let value = attribute(tag, name)?;
    value
        .trim()
        .parse()
        .map_err(|_| format!("<{}> needs a whole number for {name}, not {value:?}", tag.name().0))
}
