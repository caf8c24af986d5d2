//! Turns a library's panic on a damaged file into an error.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use super::Parsed;

thread_local! {
    static CONTAINED: Cell<bool> = const { Cell::new(false) };
}

pub fn contain_panic<T>(format: &str, read: impl FnOnce() -> Parsed<T>) -> Parsed<T> {
    // The hook runs before a panic is caught, and would print it. Other panics still reach it.
    static QUIETEN_HOOK: Once = Once::new();
    QUIETEN_HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !CONTAINED.get() {
                report(panic);
            }
        }));
    });
    CONTAINED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(read));
    CONTAINED.set(false);
    outcome.unwrap_or_else(|_| Err(format!("this {format} file is damaged")))
}
