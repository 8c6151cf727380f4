//! Reads the MessagePack of a snapshot, as `rmp_serde` has written it.
//!
//! That crate's own reader can give any kind of value to any type. For a scene's several hundred types, that adds half to the
//! server's code, and a minute or more to each build. This one reads only the kind of value that each type asks for.

use rmp::{Marker, decode};
use serde::de::value::{BorrowedStrDeserializer, Error};
use serde::de::{
    DeserializeSeed, Deserializer, EnumAccess, Error as _, MapAccess, SeqAccess, VariantAccess,
    Visitor,
};

type Result<T> = std::result::Result<T, Error>;

/// The bytes that are left. It has no limit on nesting, since no type of a scene contains itself.
pub(super) struct Reader<'de>(pub &'de [u8]);

impl<'de> Reader<'de> {
    fn peek(&self) -> Option<Marker> {
        self.0.first().copied().map(Marker::from_u8)
    }

    fn array(&mut self) -> Result<Elements<'_, 'de>> {
        let left = decode::read_array_len(&mut self.0).map_err(Error::custom)?;
        Ok(Elements { reader: self, left })
    }

    fn map(&mut self) -> Result<Elements<'_, 'de>> {
        let left = decode::read_map_len(&mut self.0).map_err(Error::custom)?;
        Ok(Elements { reader: self, left })
    }

    fn take(&mut self, length: u32) -> Result<&'de [u8]> {
        self.0.split_off(..length as usize).ok_or_else(|| Error::custom("it ends within a value"))
    }

    fn text(&mut self) -> Result<&'de str> {
        let length = decode::read_str_len(&mut self.0).map_err(Error::custom)?;
        str::from_utf8(self.take(length)?).map_err(Error::custom)
    }
}

/// Writes the methods that read a value with one function of `rmp`, and give it to one method of the visitor.
macro_rules! scalars {
    ($($($method:ident)+: $read:ident => $visit:ident,)+) => {$($(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            visitor.$visit(decode::$read(&mut self.0).map_err(Error::custom)?)
        }
    )+)+};
}

/// Writes the methods that are the same as another.
macro_rules! aliases {
    ($($method:ident($($argument:ty),*) => $other:ident,)+) => {$(
        fn $method<V: Visitor<'de>>(self, $(_: $argument,)* visitor: V) -> Result<V::Value> {
            self.$other(visitor)
        }
    )+};
}

impl<'de> Deserializer<'de> for &mut Reader<'de> {
    type Error = Error;

    scalars! {
        deserialize_bool: read_bool => visit_bool,
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64: read_int => visit_u64,
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64: read_int => visit_i64,
        deserialize_f32: read_f32 => visit_f32,
        deserialize_f64: read_f64 => visit_f64,
    }

    aliases! {
        deserialize_char() => deserialize_str,
        deserialize_string() => deserialize_str,
        deserialize_identifier() => deserialize_str,
        deserialize_byte_buf() => deserialize_bytes,
        deserialize_tuple(usize) => deserialize_seq,
        deserialize_tuple_struct(&str, usize) => deserialize_seq,
        deserialize_struct(&str, &[&str]) => deserialize_seq,
        deserialize_ignored_any() => deserialize_any,
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value> {
        Err(Error::custom("a type does not say what kind of value it needs"))
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_borrowed_str(self.text()?)
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let length = decode::read_bin_len(&mut self.0).map_err(Error::custom)?;
        visitor.visit_borrowed_bytes(self.take(length)?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.peek() != Some(Marker::Null) {
            return visitor.visit_some(self);
        }
        self.take(1)?;
        visitor.visit_none()
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        decode::read_nil(&mut self.0).map_err(Error::custom)?;
        visitor.visit_unit()
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        self.array()?.finish()?;
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let mut elements = self.array()?;
        let value = visitor.visit_seq(&mut elements)?;
        elements.finish().and(Ok(value))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let mut entries = self.map()?;
        let value = visitor.visit_map(&mut entries)?;
        entries.finish().and(Ok(value))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_enum(self)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

/// What is left of an array or a map.
struct Elements<'a, 'de> {
    reader: &'a mut Reader<'de>,
    left: u32,
}

impl Elements<'_, '_> {
    fn finish(self) -> Result<()> {
        if self.left == 0 { Ok(()) } else { Err(Error::custom("a value has too many fields")) }
    }
}

impl<'de> SeqAccess<'de> for Elements<'_, 'de> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        seed.deserialize(&mut *self.reader).map(Some)
    }

    /// Each element has a byte at least, so a false length cannot reserve much memory.
    fn size_hint(&self) -> Option<usize> {
        Some(self.reader.0.len().min(self.left as usize))
    }
}

impl<'de> MapAccess<'de> for Elements<'_, 'de> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        self.next_element_seed(seed)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value> {
        seed.deserialize(&mut *self.reader)
    }

    fn size_hint(&self) -> Option<usize> {
        SeqAccess::size_hint(self)
    }
}

/// A variant is its name, or if it has fields, a map from its name to those.
impl<'de> EnumAccess<'de> for &mut Reader<'de> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<V: DeserializeSeed<'de>>(self, seed: V) -> Result<(V::Value, Self)> {
        if self.peek() == Some(Marker::FixMap(1)) {
            self.take(1)?;
        }
        Ok((seed.deserialize(BorrowedStrDeserializer::<Error>::new(self.text()?))?, self))
    }
}

impl<'de> VariantAccess<'de> for &mut Reader<'de> {
    type Error = Error;

    fn unit_variant(self) -> Result<()> {
        Ok(())
    }

    fn newtype_variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<T::Value> {
        seed.deserialize(self)
    }

    aliases! {
        tuple_variant(usize) => deserialize_seq,
        struct_variant(&[&str]) => deserialize_seq,
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::marker::PhantomData;

    use bytes::Bytes;
    use serde::{Deserialize, Serialize};

    use super::*;

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum Shape {
        Unit,
        Newtype(Option<i64>),
        Tuple(u8, char),
        Struct { small: f32, large: f64 },
    }

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Id(u64);

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Every {
        id: Id,
        shapes: BTreeMap<String, Shape>,
        bytes: (Bytes, Vec<u8>),
        nothing: ((), PhantomData<u8>),
        #[serde(default)]
        added_later: bool,
    }

    fn every(rng: &mut fastrand::Rng) -> Every {
        let shapes = [
            Shape::Unit,
            Shape::Newtype(None),
            Shape::Newtype(Some(rng.i64(..) >> rng.u32(..64))),
            Shape::Tuple(rng.u8(..), rng.char(..)),
            Shape::Struct { small: rng.f32(), large: -rng.f64() },
        ];
        Every {
            id: Id(rng.u64(..) >> rng.u32(..64)),
            shapes: shapes.into_iter().map(|it| ("é".repeat(rng.usize(..40)), it)).collect(),
            bytes: (vec![200; rng.usize(..300)].into(), vec![200; rng.usize(..20)]),
            nothing: ((), PhantomData),
            added_later: rng.bool(),
        }
    }

    fn read<T: for<'de> Deserialize<'de>>(bytes: &[u8]) -> Result<T> {
        T::deserialize(&mut Reader(bytes))
    }

    #[test]
    fn every_kind_of_value_is_read_as_it_was_written_and_no_part_of_one_is() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let value = every(&mut rng);
            let bytes = rmp_serde::to_vec(&value).unwrap();
            assert_eq!(read(&bytes), Ok(value));
            assert!((0..bytes.len()).all(|length| read::<Every>(&bytes[..length]).is_err()));
        }
    }

    #[test]
    fn a_struct_may_lack_a_later_field_but_may_not_have_an_unknown_one() {
        let value = Every { added_later: false, ..every(&mut fastrand::Rng::with_seed(1)) };
        let Every { id, shapes, bytes, nothing, .. } = &value;
        let older = rmp_serde::to_vec(&(id, shapes, bytes, nothing)).unwrap();
        let newer = rmp_serde::to_vec(&(id, shapes, bytes, nothing, true, 7)).unwrap();
        assert_eq!(read(&older), Ok(value));
        assert!(read::<Every>(&newer).unwrap_err().to_string().contains("too many fields"));
    }

    #[test]
    fn a_number_that_does_not_fit_and_a_false_length_are_errors() {
        assert!(read::<u8>(&rmp_serde::to_vec(&256).unwrap()).is_err());
        assert!(read::<u64>(&rmp_serde::to_vec(&-1).unwrap()).is_err());
        let four_billion = [Marker::Array32.to_u8(), 255, 255, 255, 255, 1];
        assert!(read::<smallvec::SmallVec<[u64; 1]>>(&four_billion).is_err());
    }
}
