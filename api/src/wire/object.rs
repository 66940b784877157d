//! Structs that are read from JSON objects only.
//!
//! serde's derive also takes a list, field by field in order. `"assets": [[100, 0.1, 0.2]]` would then be
//! priced on a guess at which number is which.

use serde::de::Visitor;
use serde::{Deserializer, forward_to_deserialize_any};

/// Implements `Deserialize` for a struct whose derive has `#[serde(remote = "Self")]`.
macro_rules! read_as_object {
    ($name:ty) => {
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Self::deserialize(crate::wire::object::ObjectOnly(deserializer))
            }
        }
    };
}
pub(super) use read_as_object;

pub struct ObjectOnly<D>(pub D);

impl<'de, D: Deserializer<'de>> Deserializer<'de> for ObjectOnly<D> {
    type Error = D::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.0.deserialize_map(visitor)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}
