//! Wavefront OBJ. Only its shapes and names matter, so its material files need not be there.

use std::io::Read;

use glam::DVec3;
use tobj::{LoadError, LoadOptions, Material};

use super::{Role, Soup};
use crate::map::tiled::Flaw;

/// Adds each object's name to those of its groups, since the reader keeps only the latest name.
pub(super) fn name_groups(text: &str) -> String {
    let (mut named, mut object) = (String::with_capacity(text.len()), String::new());
    for line in text.lines().flat_map(|line| line.split('\r')).map(str::trim) {
        named += line;
        match line.split_whitespace().next() {
            Some("o") => object = line.chars().skip(1).take(64).collect(),
            Some("g") => named += &object,
            _ => {}
        }
        named.push('\n');
    }
    named
}

/// Rejects an index that is huge, or a negative one that points before the first vertex. The OBJ reader would overflow on
/// either.
fn check_numbers(text: &str) -> Result<(), Flaw> {
    let (mut counts, mut offset) = ([0_i64; 3], 0);
    for line in text.split_inclusive('\n') {
        let mut words = line.split_whitespace();
        let kind = words.next().unwrap_or_default();
        if let Some(list) = ["v", "vt", "vn"].iter().position(|&name| name == kind) {
            counts[list] += 1;
        }
        let mut numbers = words
            .filter(|_| matches!(kind, "f" | "l"))
            .flat_map(|corner| corner.split('/').zip(0..3));
        let is_stray = |(number, list): (&str, usize)| {
            number.parse::<i64>().is_ok_and(|number| {
                !(-counts[list]..=text.len() as i64).contains(&number) || (number, list) == (0, 0)
            })
        };
        if numbers.any(is_stray) {
            return Err((
                Some(offset),
                "this face has the number of a vertex that is not there".into(),
            ));
        }
        offset += line.len();
    }
    Ok(())
}

pub(super) fn read(text: &str, soup: &mut Soup) -> Result<(), Flaw> {
    check_numbers(text)?;
    // The OBJ reader records only the materials that a material library lists, so generate a library that lists them all.
    let mut names: Vec<&str> =
        text.lines().filter_map(|line| line.trim().strip_prefix("usemtl")).map(str::trim).collect();
    names.sort_unstable();
    names.dedup();
    let library = |file: &std::path::Path| {
        let names = names.iter().filter(|_| file.as_os_str() == "*").map(|&name| name.to_owned());
        let materials = names.clone().map(|name| Material { name, ..Material::default() });
        Ok((materials.collect(), names.zip(0..).collect()))
    };
    let options = LoadOptions {
        triangulate: true,
        ignore_points: true,
        ignore_lines: true,
        ..LoadOptions::default()
    };
    let mut input = (&b"mtllib *\n"[..]).chain(text.as_bytes());
    let (models, materials) =
        tobj::load_obj_buf(&mut input, &options, library).map_err(|error| {
            let read = text.len() - input.get_ref().1.len();
            (Some(read.saturating_sub(1)), explain(error))
        })?;

    let materials = materials.unwrap_or_default();
    for tobj::Model { mesh, name } in models {
        let material = mesh.material_id.and_then(|id| materials.get(id));
        let role = soup
            .role(&name)
            .max(material.map_or(Role::Solid, |material| soup.role(&material.name)));
        let (vertices, faces) = (mesh.positions.as_chunks().0, mesh.indices.as_chunks::<3>().0);
        for face in faces.iter().filter(|_| role != Role::Skipped) {
            let corner = |index: u32| {
                vertices.get(index as usize).map_or(DVec3::NAN, |&vertex| vertex.into())
            };
            soup.add(face.map(corner), role)
                .map_err(|problem| (None, format!("the part {name:?} {problem}")))?;
        }
    }
    Ok(())
}

fn explain(error: LoadError) -> String {
    match error {
        LoadError::PositionParseError => {
            "a vertex must be three numbers, with a dot for decimals".into()
        }
        LoadError::FaceParseError => "a face must be a list of vertex numbers".into(),
        LoadError::FaceVertexOutOfBounds
        | LoadError::FaceTexCoordOutOfBounds
        | LoadError::FaceNormalOutOfBounds => {
            "a face of the part that ends here has the number of a vertex that is not there".into()
        }
        other => format!("this is not OBJ that can be read: {other}"),
    }
}
