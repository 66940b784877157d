//! Structs that are read from JSON objects only.
//!
//! serde's derive also takes a list, field by field in order. `"assets": [[100, 0.1, 0.2]]` would then be
//! priced on a guess at which number is which.

use std::fmt::{self, Debug, Display};

use serde::de::{DeserializeSeed, Error, MapAccess, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};

use super::fault::Fault;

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
        self.0.deserialize_map(Faulting(visitor))
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

/// Wraps a derived visitor, then its entries, then their error, so that a missing or repeated field raises a [`Fault`].
#[derive(Debug)]
struct Faulting<T>(T);

impl<'de, V: Visitor<'de>> Visitor<'de> for Faulting<V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.expecting(f)
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<V::Value, A::Error> {
        self.0.visit_map(Faulting(entries)).map_err(|Faulting(error)| error)
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Faulting<A> {
    type Error = Faulting<A::Error>;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Self::Error> {
        self.0.next_key_seed(seed).map_err(Faulting)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Self::Error> {
        self.0.next_value_seed(seed).map_err(Faulting)
    }
}

impl<E: Error> Error for Faulting<E> {
    fn custom<T: Display>(message: T) -> Self {
        Self(E::custom(message))
    }

    fn missing_field(name: &'static str) -> Self {
        Self(Fault::Missing(name).raise())
    }

    fn duplicate_field(name: &'static str) -> Self {
        Self(Fault::Repeated(name).raise())
    }
}

impl<E: Debug + Display> std::error::Error for Faulting<E> {}

impl<E: Display> Display for Faulting<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
