//! The `[scene.body]` table.

use serde::Deserialize;

use super::error::InvalidValue;
use super::values::{Number, whole};
use crate::motion::CharacterBody;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct BodyTable {
    radius: Option<Number>,
    height: Option<Number>,
    max_step: Option<Number>,
    max_slope: Option<Number>,
    gravity: Option<Number>,
    jump_speed: Option<Number>,
    air_jumps: Option<Number>,
    glide_speed: Option<Number>,
    #[serde(default)]
    pub two_sided: bool,
    #[serde(default)]
    pub trails_only: bool,
}

impl BodyTable {
    pub fn check(&self) -> Result<CharacterBody, InvalidValue> {
        let (defaults, or) = (CharacterBody::default(), |value: Option<Number>, defaults| {
            value.map_or(defaults, |it| it.0)
        });
        let body = CharacterBody {
            radius: or(self.radius, defaults.radius),
            height: or(self.height, defaults.height),
            max_step: or(self.max_step, defaults.max_step),
            max_slope: or(self.max_slope, defaults.max_slope),
            gravity: or(self.gravity, defaults.gravity),
            jump_speed: or(self.jump_speed, defaults.jump_speed),
            air_jumps: whole("air_jumps", self.air_jumps, 0..=100, 0)
                .map_err(|invalid| invalid.within("body"))?,
            glide_speed: or(self.glide_speed, defaults.glide_speed),
        };
        body.check().map_err(|(key, rule)| InvalidValue::new(key, rule).within("body"))?;
        Ok(body)
    }
}
