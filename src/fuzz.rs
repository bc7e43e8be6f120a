//! For tests: seeded random damage to valid input. `PROPTEST_CASES=100000 cargo test --lib fuzz` goes further.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

pub fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

/// The sample with a few stretches cut out, repeated from elsewhere in it, or replaced by what parsers trip on.
pub fn mangled(sample: &'static str) -> impl Strategy<Value = Vec<u8>> {
    let traps = ["\"", "'", "\\", "\\ud83d", "\n", "\r", "\0", "\u{feff}", "é", "😀", "[", "{", "<", "-1", "1e999", ""];
    let filler = prop_oneof![
        select(traps.to_vec()).prop_map(|trap| trap.as_bytes().to_vec()),
        prop::collection::vec(any::<u8>(), 0..4),
        (0..sample.len()).prop_map(|start| sample.bytes().skip(start).take(24).collect()),
    ];
    prop::collection::vec((any::<Index>(), 0..8_usize, filler), 0..5).prop_map(|edits| {
        let mut bytes = sample.as_bytes().to_vec();
        for (place, length, filler) in edits {
            let start = place.index(bytes.len() + 1);
            bytes.splice(start..bytes.len().min(start + length), filler);
        }
        bytes
    })
}
