//! Parses commands as people type them: `spawn kind=wolf position=10,20`. The argument names come
//! from the protobuf schema, so every command is supported.

use base64::Engine;
use prost_reflect::{FieldDescriptor, Kind, MessageDescriptor};
use serde_json::{Value, json};

/// `x,z` or `x,y,z`.
pub(super) fn position(text: &str) -> Result<[f64; 3], &'static str> {
    let numbers: Option<Vec<f64>> = text
        .split(',')
        .map(|number| number.trim().parse().ok().filter(|number: &f64| number.is_finite()))
        .collect();
    match numbers.as_deref() {
        Some(&[x, z]) => Ok([x, 0.0, z]),
        Some(&[x, y, z]) => Ok([x, y, z]),
        _ => Err("give x,z or x,y,z"),
    }
}

/// The message type of a field, unless the field is written as a single argument.
fn group(field: &FieldDescriptor) -> Option<MessageDescriptor> {
    field
        .kind()
        .as_message()
        .filter(|message| !matches!(message.name(), "Position" | "GridCell" | "UnitRef"))
        .cloned()
}

/// Each argument name of an action, with the path of fields that it sets.
fn words(action: &MessageDescriptor) -> Vec<(String, Vec<FieldDescriptor>)> {
    let paths = action.fields().flat_map(|field| match group(&field) {
        Some(inner) => inner.fields().map(|leaf| vec![field.clone(), leaf]).collect(),
        None => vec![vec![field]],
    });
    let named = paths.map(|path| match &path[..] {
        // For a `oneof`, the argument must name which alternative it sets.
        [outer, leaf] if outer.containing_oneof().is_some() => {
            (format!("{}.{}", outer.name(), leaf.name()), path)
        }
        _ => (path[path.len() - 1].name().to_owned(), path),
    });
    named.collect()
}

fn actions(
    command: &MessageDescriptor,
) -> impl Iterator<Item = (FieldDescriptor, MessageDescriptor)> {
    command.fields().filter_map(|field| Some((field.clone(), group(&field)?)))
}

const HINT: &str = "flags go before the command, and `waystride ctl commands` lists the words";
const WITHOUT_UNIT: [&str; 9] = [
    "spawn",
    "build",
    "find_units",
    "find_path",
    "line_of_sight",
    "set_door",
    "set_obstacle",
    "set_cell_owner",
    "find_cells",
];

/// One line for each action, with its argument names.
pub(super) fn usage(command: &MessageDescriptor) -> String {
    let lines = actions(command).map(|(field, action)| {
        let unit = (!WITHOUT_UNIT.contains(&field.name())).then(|| " unit=".to_owned());
        let words: String = unit
            .into_iter()
            .chain(words(&action).iter().map(|(word, _)| format!(" {word}=")))
            .collect();
        format!("{:<15}{words}\n", field.name().replace('_', "-"))
    });
    lines.collect()
}

fn value(kind: &Kind, text: &str) -> Result<Value, &'static str> {
    Ok(match kind {
        Kind::Message(message) if message.name() == "Position" => {
            position(text).map(|[x, y, z]| json!({ "x": x, "y": y, "z": z }))?
        }
        Kind::Message(message) if message.name() == "GridCell" => {
            let cell = text.split_once(',').and_then(|(col, row)| {
                col.trim().parse::<i32>().ok().zip(row.trim().parse::<i32>().ok())
            });
            cell.map(|(col, row)| json!({ "col": col, "row": row })).ok_or("give col,row")?
        }
        Kind::Message(_) => match text.parse::<u32>() {
            Ok(id) => json!({ "id": id }),
            Err(_) => json!({ "key": text.strip_prefix("key:").unwrap_or(text) }),
        },
        Kind::Bool => text.to_lowercase().parse::<bool>().map_err(|_| "give true or false")?.into(),
        Kind::Bytes => base64::engine::general_purpose::STANDARD.encode(text).into(),
        Kind::String => text.into(),
        Kind::Double => text
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite())
            .ok_or("give a number")?
            .into(),
        _ => text.parse::<u32>().map_err(|_| "give a whole number, 0 or more")?.into(),
    })
}

/// Turns typed arguments into a Command, in protobuf's JSON form.
pub(super) fn command(command: &MessageDescriptor, typed: &[String]) -> Result<Value, String> {
    let name = typed.first().map(|name| name.to_lowercase().replace('-', "_")).unwrap_or_default();
    let (_, action) =
        actions(command).find(|(field, _)| field.name() == name).ok_or_else(|| {
            format!("there is no command {name:?}; `waystride ctl commands` lists them")
        })?;
    let (mut all, known) = (json!({ &name: {} }), words(&action));
    for pair in &typed[1..] {
        let split = pair.split_once('=').filter(|_| !pair.starts_with('-'));
        let (word, text) =
            split.ok_or_else(|| format!("{pair:?} must be written as word=value; {HINT}"))?;
        let word = word.to_lowercase().replace('-', "_");
        let (root, path) = match (
            known.iter().find(|(known, _)| *known == word),
            command.get_field_by_name(&word),
        ) {
            (Some((_, path)), _) => (&mut all[&name], path.clone()),
            (None, Some(unit)) if word == "unit" => (&mut all, vec![unit]),
            _ => {
                let known: Vec<&str> = known.iter().map(|(word, _)| word.as_str()).collect();
                return Err(format!(
                    "{name} takes no {word:?}; its words are {known:?}, and \"unit\""
                ));
            }
        };
        let (slot, leaf) =
            (path.iter().fold(root, |slot, field| &mut slot[field.name()]), &path[path.len() - 1]);
        let value = value(&leaf.kind(), text).map_err(|problem| format!("{pair:?}: {problem}"))?;
        match slot {
            Value::Array(list) => list.push(value),
            _ => *slot = if leaf.is_list() { json!([value]) } else { value },
        }
    }
    Ok(all)
}
