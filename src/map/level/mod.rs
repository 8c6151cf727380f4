//! 3D levels: the triangles of an OBJ or glTF file, baked into spans.

mod bake;
mod gltf;
mod obj;

use std::cell::RefCell;
use std::path::Path;
use std::str::FromStr;

use glam::{DMat3, DVec3};

use super::{MapError, Options};
use crate::terrain::mesh::{MAX_EXTENT, MAX_TRIANGLES, Mesh};
use crate::terrain::{Surface, Terrain};

/// How many letters of a name are looked at.
const MAX_NAME: usize = 256;

/// Which of a file's axes are the world's x, y and z, written as `x,z,-y`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Axes(DMat3);

impl FromStr for Axes {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let row = |name: &str| {
            let (sign, name) = name.strip_prefix('-').map_or((1.0, name), |name| (-1.0, name));
            ["x", "y", "z"]
                .iter()
                .position(|&axis| axis == name)
                .map(|axis| DVec3::AXES[axis] * sign)
        };
        match text.to_lowercase().split(',').map(|name| row(name.trim())).collect::<Vec<_>>()[..] {
            [Some(x), Some(y), Some(z)] if x.cross(y).dot(z) != 0.0 => {
                Ok(Self(DMat3::from_cols(x, y, z).transpose()))
            }
            _ => Err("give x, y and z once each, in any order and with any signs, such as x,z,-y"),
        }
    }
}

/// How to read a 3D level. A part is selected by a word in the name of its object, its material or a node above it. Case
/// is ignored: `water` selects `Lake_Water.001`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LevelOptions {
    /// The metres in one of the file's units.
    pub scale: f64,
    /// Which of the file's axes are x, y and z.
    pub axes: Axes,
    /// Words that select the parts which units pass through, such as foliage.
    pub skip: Vec<String>,
    /// Words that select the parts which are a water surface.
    pub water: Vec<String>,
}

impl Default for LevelOptions {
    fn default() -> Self {
        Self { scale: 1.0, axes: Axes::default(), skip: Vec::new(), water: vec!["water".into()] }
    }
}

/// What a part is, according to its names. If its names give different roles, the later variant wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Solid,
    Water,
    Skipped,
}

/// Its corners go anticlockwise, seen from outside.
#[derive(Clone, Copy)]
struct Triangle {
    corners: [DVec3; 3],
    surface: Surface,
}

/// The triangles so far, in the world's axes and in metres.
struct Soup<'a> {
    options: &'a LevelOptions,
    triangles: Vec<Triangle>,
    /// The `skip` words that have not matched any part so far.
    unused: RefCell<Vec<String>>,
}

impl<'a> Soup<'a> {
    fn new(options: &'a LevelOptions) -> Self {
        Self { options, triangles: Vec::new(), unused: options.skip.clone().into() }
    }

    fn bake(self, options: &Options) -> Result<Terrain, String> {
        if let Some(word) = self.unused.borrow().first() {
            return Err(format!(
                "has no part with the word {word:?} in its name, so --skip does nothing"
            ));
        }
        let solid = self.triangles.iter().filter(|triangle| triangle.surface == Surface::DRY);
        let corners = solid.map(|triangle| triangle.corners.map(|corner| corner.as_vec3()));
        let mesh = options.keep_triangles.then(|| Mesh::new(corners.collect()));
        let mesh = mesh.filter(|mesh| !mesh.triangles().is_empty());
        Ok(bake::bake(self.triangles, options)?.with_mesh(mesh))
    }

    fn role(&self, name: &str) -> Role {
        let words = |text: &str| {
            let words = text.split(|letter: char| !letter.is_alphanumeric());
            words.map(|word| format!(" {}", word.to_lowercase())).collect::<String>() + " "
        };
        let name = words(&name.chars().take(MAX_NAME).collect::<String>());
        self.unused.borrow_mut().retain(|word| !name.contains(&words(word)));
        let has = |wanted: &[String]| wanted.iter().any(|wanted| name.contains(&words(wanted)));
        match (has(&self.options.skip), has(&self.options.water)) {
            (true, _) => Role::Skipped,
            (_, true) => Role::Water,
            _ => Role::Solid,
        }
    }

    fn add(&mut self, corners: [DVec3; 3], role: Role) -> Result<(), String> {
        let LevelOptions { scale, axes: Axes(axes), .. } = self.options;
        let mut corners = corners.map(|corner| *axes * corner * *scale);
        if axes.determinant() < 0.0 {
            corners.swap(0, 1);
        }
        if let Some(far) =
            corners.iter().find(|corner| !corner.abs().cmple(DVec3::splat(MAX_EXTENT)).all())
        {
            return Err(format!(
                "has a vertex at {far}, and none may be over 50 km out; check --scale"
            ));
        }
        if self.triangles.len() == MAX_TRIANGLES {
            return Err(too_many());
        }
        let surface = if role == Role::Water { Surface::DEEP } else { Surface::DRY };
        self.triangles.push(Triangle { corners, surface });
        Ok(())
    }
}

fn too_many() -> String {
    format!(
        "takes the level past {MAX_TRIANGLES} triangles; bake its collision mesh, or --skip some parts"
    )
}

pub(super) fn obj(text: &str, file: &Path, options: &Options) -> Result<Terrain, MapError> {
    let mut soup = Soup::new(&options.level);
    let text = obj::name_groups(text);
    obj::read(&text, &mut soup).map_err(|flaw| MapError::new(file, &text, flaw))?;
    soup.bake(options).map_err(|problem| MapError::whole(file, problem))
}

pub(super) fn gltf(bytes: &[u8], file: &Path, options: &Options) -> Result<Terrain, String> {
    let mut soup = Soup::new(&options.level);
    gltf::read(bytes, file.parent().unwrap_or(Path::new("")), &mut soup)?;
    soup.bake(options)
}
