//! Turns a library's panic on a damaged file into an error.

use std::panic::{self, AssertUnwindSafe};

use super::message::Parsed;

/// The panic still reaches the process's hook, which is the application's to set.
pub fn contain_panic<T>(format: &str, read: impl FnOnce() -> Parsed<T>) -> Parsed<T> {
    panic::catch_unwind(AssertUnwindSafe(read))
        .unwrap_or_else(|_| Err(format!("this {format} file is damaged")))
}
