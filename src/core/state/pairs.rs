//! Stores a map as a list of pairs, since JSON has only text keys.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub fn serialize<K: Serialize, S: Serializer>(map: &BTreeMap<K, u32>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(map)
}

pub fn deserialize<'a, K: Deserialize<'a> + Ord, D: Deserializer<'a>>(source: D) -> Result<BTreeMap<K, u32>, D::Error> {
    Vec::<(K, u32)>::deserialize(source).map(BTreeMap::from_iter)
}
