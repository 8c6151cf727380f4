//! glTF 2.0, as text or binary. The `gltf` crate's own accessors panic on damaged files, so the
//! numbers are read here.

use std::borrow::Cow;
use std::path::Path;

use base64::Engine;
use glam::{DMat4, DVec3, Mat4, Vec3};
use gltf::accessor::{DataType, Dimensions};
use gltf::json::validation::Checked;
use gltf::mesh::Mode;
use gltf::{Accessor, Document, Gltf, Node, Primitive, Semantic, buffer};

use super::{MAX_TRIANGLES, Role, Soup, too_many};
use crate::map::MAX_FILE_BYTES;
use crate::text;

/// The most primitives that a scene places.
const MAX_PARTS: usize = 1 << 20;
/// These change how shapes are stored. Any other extension can be ignored.
const PACKINGS: [&str; 4] = ["draco", "meshopt", "mesh_quantization", "gpu_instancing"];

pub(super) fn read(bytes: &[u8], folder: &Path, soup: &mut Soup) -> Result<(), String> {
    let (document, blob) = parse(bytes)?;
    let mut room = MAX_FILE_BYTES;
    let buffers = document.buffers().map(|buffer| {
        let data = load(&buffer, blob.as_deref(), folder, room);
        let data = data.map_err(|problem| format!("buffer {} {problem}", buffer.index()))?;
        room = room.saturating_sub(data.len() as u64);
        Ok(data)
    });
    let buffers = buffers.collect::<Result<Vec<_>, String>>()?;

    let scene =
        document.default_scene().or_else(|| document.scenes().next()).ok_or("has no scene")?;
    let mut waiting: Vec<(Node, DMat4, Role)> =
        scene.nodes().map(|node| (node, DMat4::IDENTITY, Role::Solid)).collect();
    let (mut parts, mut triangles, mut placed) = (0, 0, Vec::new());
    let role_of = |name: Option<&str>| soup.role(name.unwrap_or_default());
    let meshes: Vec<Role> = document.meshes().map(|mesh| role_of(mesh.name())).collect();
    let materials: Vec<Role> =
        document.materials().map(|material| role_of(material.name())).collect();
    let mut seen = vec![false; document.nodes().len()];
    while let Some((node, above, role)) = waiting.pop() {
        if std::mem::replace(&mut seen[node.index()], true) {
            return Err(format!("node {} holds itself, or has two parents", node.index()));
        }
        let transform = above * Mat4::from_cols_array_2d(&node.transform().matrix()).as_dmat4();
        let role = role.max(role_of(node.name()));
        parts += node.mesh().map_or(0, |mesh| mesh.primitives().len());
        if parts > MAX_PARTS {
            return Err(format!("places over {MAX_PARTS} primitives"));
        }
        waiting.extend(node.children().map(|child| (child, transform, role)));
        let Some(mesh) = node.mesh() else { continue };
        for primitive in mesh.primitives() {
            let material =
                primitive.material().index().map_or(Role::Solid, |index| materials[index]);
            let role = role.max(meshes[mesh.index()]).max(material);
            if role != Role::Skipped {
                triangles = faces(&primitive).len().saturating_add(triangles);
                if triangles > MAX_TRIANGLES {
                    return Err(format!("mesh {} {}", mesh.index(), too_many()));
                }
                placed.push((mesh.index(), primitive, transform, role));
            }
        }
    }
    placed.into_iter().try_for_each(|(mesh, primitive, transform, role)| {
        add(&primitive, &buffers, transform, role, soup)
            .map_err(|problem| format!("mesh {mesh} {problem}"))
    })
}

fn parse(bytes: &[u8]) -> Result<(Document, Option<Vec<u8>>), String> {
    let damaged = |error: gltf::Error| format!("is not glTF 2.0 that can be read: {error}");
    if let [b'g', b'l', b'T', b'F', _, _, _, _, ..12, 0, 0, 0, ..] = bytes {
        return Err("has a header that gives it no length".into());
    }
    let Gltf { document, blob } = Gltf::from_slice_without_validation(bytes).map_err(damaged)?;
    let mut root = document.into_json();
    if let Some(packing) = root
        .extensions_used
        .iter()
        .find(|name| PACKINGS.iter().any(|packing| name.contains(packing)))
    {
        return Err(format!("uses the extension {packing:?}; export it without"));
    }
    root.extensions_required.clear();
    for (index, mesh) in root.meshes.iter().enumerate() {
        let mut positions = mesh
            .primitives
            .iter()
            .filter_map(|primitive| primitive.attributes.get(&Checked::Valid(Semantic::Positions)));
        if positions.any(|accessor| accessor.value() >= root.accessors.len()) {
            return Err(format!("mesh {index} has its positions in an accessor that is not there"));
        }
    }
    Ok((Document::from_json(root).map_err(damaged)?, blob))
}

fn load<'a>(
    buffer: &buffer::Buffer,
    blob: Option<&'a [u8]>,
    folder: &Path,
    room: u64,
) -> Result<Cow<'a, [u8]>, String> {
    let buffer::Source::Uri(uri) = buffer.source() else {
        return blob.map(Cow::Borrowed).ok_or("has no uri, and the file has no binary part".into());
    };
    if let Some((_, encoded)) =
        uri.strip_prefix("data:").and_then(|data| data.split_once(";base64,"))
    {
        let decoded = base64::engine::general_purpose::STANDARD.decode(encoded);
        return decoded.map(Cow::Owned).map_err(|error| format!("is not base64: {error}"));
    }
    let name = percent_encoding::percent_decode_str(uri).decode_utf8_lossy().replace('\\', "/");
    let file = text::find(folder, Path::new(&name))
        .ok_or_else(|| format!("is in {name:?}, which is not there; put it beside the level"))?;
    text::read_bytes(&file, room).map(Cow::Owned)
}

/// For each triangle, the offsets of its corners in the list of indices. If there are no indices, they are offsets in the
/// list of positions.
fn faces(primitive: &Primitive) -> impl ExactSizeIterator<Item = [usize; 3]> + use<> {
    let list = primitive.indices().or_else(|| primitive.get(&Semantic::Positions));
    let (mode, corners) = (primitive.mode(), list.map_or(0, |list| list.count()));
    let count = match mode {
        Mode::Triangles => corners / 3,
        Mode::TriangleStrip | Mode::TriangleFan => corners.saturating_sub(2),
        _ => 0,
    };
    (0..count).map(move |n| match mode {
        Mode::TriangleStrip => [n, n + 1 + n % 2, n + 2 - n % 2],
        Mode::TriangleFan => [n + 1, n + 2, 0],
        _ => [3 * n, 3 * n + 1, 3 * n + 2],
    })
}

fn add(
    primitive: &Primitive,
    buffers: &[Cow<[u8]>],
    transform: DMat4,
    role: Role,
    soup: &mut Soup,
) -> Result<(), String> {
    let (Some(positions), indices) = (primitive.get(&Semantic::Positions), primitive.indices())
    else {
        return Ok(());
    };
    if (positions.data_type(), positions.dimensions()) != (DataType::F32, Dimensions::Vec3) {
        return Err("has positions that are not three floats each".into());
    }
    if indices.iter().chain([&positions]).any(|accessor| accessor.sparse().is_some()) {
        return Err("has a sparse accessor; export it without".into());
    }
    let corner = |place: usize| -> Option<DVec3> {
        let index = indices.as_ref().map_or(Some(place), |indices| {
            let bytes = element(indices, place, buffers)?;
            Some(bytes.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte)))
        })?;
        let floats = element(&positions, index, buffers)?.as_chunks().0;
        let point = Vec3::from_array([0, 1, 2].map(|axis| f32::from_le_bytes(floats[axis])));
        Some(transform.transform_point3(point.as_dvec3()))
    };
    let mirrored = transform.determinant() < 0.0;
    faces(primitive).try_for_each(|face| match face.map(corner) {
        [Some(a), Some(b), Some(c)] => soup.add(if mirrored { [b, a, c] } else { [a, b, c] }, role),
        _ => Err("has a triangle with a vertex that is not in its buffer".into()),
    })
}

fn element<'a>(accessor: &Accessor, index: usize, buffers: &'a [Cow<[u8]>]) -> Option<&'a [u8]> {
    let view = accessor.view().filter(|_| index < accessor.count())?;
    let data = buffers.get(view.buffer().index())?.get(view.offset()..)?.get(..view.length())?;
    let start = index.checked_mul(view.stride().unwrap_or(accessor.size()))?;
    data.get(accessor.offset()..)?.get(start..)?.get(..accessor.size())
}
