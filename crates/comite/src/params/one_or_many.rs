//! A parameter that takes no value, one value or a list.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// No value (selected from the data), one value, or a list, such as one for each blend component.
#[derive(Debug, Clone, PartialEq)]
pub struct OneOrMany<T>(pub Vec<T>);

impl<T> OneOrMany<T> {
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }
}

impl<T: Copy> OneOrMany<T> {
    /// The value at `index`. A single value is broadcast to every index.
    pub fn get(&self, index: usize) -> Option<T> {
        self.0.get(index).or(self.0.first()).copied()
    }

    pub(crate) fn all(&self, predicate: impl Fn(T) -> bool) -> bool {
        self.0.iter().copied().all(predicate)
    }
}

impl<T> Default for OneOrMany<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> From<T> for OneOrMany<T> {
    fn from(value: T) -> Self {
        Self(vec![value])
    }
}

impl<T: Serialize> Serialize for OneOrMany<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0[..] {
            [] => serializer.serialize_none(),
            [one] => one.serialize(serializer),
            many => many.serialize(serializer),
        }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for OneOrMany<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Representation<T> {
            One(T),
            Many(Vec<T>),
        }
        Ok(match Option::<Representation<T>>::deserialize(deserializer)? {
            None => Self::default(),
            Some(Representation::One(one)) => one.into(),
            Some(Representation::Many(many)) => Self(many),
        })
    }
}
