//! Plain state as bytes.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Error, Result};

/// One part's state, or its result if it is done.
#[derive(Serialize, Deserialize)]
pub(in crate::experiment) struct Entry {
    pub done: bool,
    #[serde(with = "serde_bytes")]
    pub state: Vec<u8>,
    checksum: u64,
}

impl Entry {
    pub fn new(done: bool, state: &impl Serialize) -> Self {
        let state = encode(state);
        Self { done, checksum: xxh3_64(&state), state }
    }

    pub fn is_intact(&self) -> bool {
        xxh3_64(&self.state) == self.checksum
    }
}

pub(super) fn encode(value: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec_named(value).expect("plain state serialises")
}

pub(in crate::experiment) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    rmp_serde::from_slice(bytes)
        .map_err(|error| Error::Input(format!("saved state does not fit this job: {error}")))
}
