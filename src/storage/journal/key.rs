//! The random local key that every stored id is hashed with.

use std::path::Path;

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::core::record::{SessionId, Tag};

#[derive(Clone)]
pub struct Key([u8; 32]);

impl From<[u8; 32]> for Key {
    fn from(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }
}

impl Key {
    /// The key for a replay, which stores nothing.
    pub const BLANK: Self = Self([0; 32]);

    fn hash<const N: usize>(&self, raw: &str) -> [u8; N] {
        let mac = Hmac::<Sha256>::new_from_slice(&self.0).expect("HMAC takes a key of any length");
        let digest = mac.chain_update(raw).finalize().into_bytes();
        std::array::from_fn(|index| digest[index])
    }

    pub fn session(&self, raw: &str) -> SessionId {
        SessionId(u64::from_be_bytes(self.hash(raw)))
    }

    pub fn digest(&self, raw: &str) -> [u8; 16] {
        self.hash(raw)
    }

    pub fn tag(&self, raw: &str) -> Tag {
        Tag(u32::from_be_bytes(self.hash(raw)))
    }

    pub fn tag_of_path(&self, path: &Path) -> Tag {
        self.tag(&path.to_string_lossy())
    }
}
