//! A path that survives JSON, whatever bytes it has.

use std::borrow::Borrow;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use percent_encoding::{CONTROLS, percent_decode_str, percent_encode};
use serde::{Deserialize, Serialize};

use crate::platform::os_text;

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct StoredPath(pub PathBuf);

impl StoredPath {
    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self(os_text(bytes).into())
    }
}

impl From<String> for StoredPath {
    fn from(text: String) -> Self {
        Self::from_bytes(&percent_decode_str(&text).collect::<Vec<u8>>())
    }
}

impl From<StoredPath> for String {
    fn from(path: StoredPath) -> Self {
        percent_encode(path.as_os_str().as_encoded_bytes(), &const { CONTROLS.add(b'%') }).to_string()
    }
}

impl Deref for StoredPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl Borrow<Path> for StoredPath {
    fn borrow(&self) -> &Path {
        &self.0
    }
}

impl AsRef<Path> for StoredPath {
    fn as_ref(&self) -> &Path {
        &self.0
    }
}
