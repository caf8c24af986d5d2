// An evaluation whose quadratic form is all of it.

fn add_rows(step: u32, block: u32) {}
