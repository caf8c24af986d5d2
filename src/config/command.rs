//! The kinds of job.

/// A kind of job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    /// [`Job::study`](crate::Job::study).
    Study,
    /// [`Job::variance`](crate::Job::variance).
    Variance,
    /// [`Job::train`](crate::Job::train) and [`Job::compare`](crate::Job::compare).
    Train,
    /// [`Job::sweep`](crate::Job::sweep).
    Sweep,
    /// [`Job::floor`](crate::Job::floor).
    Floor,
    /// [`Job::saddle`](crate::Job::saddle).
    Saddle,
    /// [`Job::wells`](crate::Job::wells).
    Wells,
    /// [`Job::predict`](crate::Job::predict).
    Predict,
    /// [`Job::export`](crate::Job::export).
    Export,
    /// [`Job::bench`](crate::Job::bench).
    Bench,
}

impl Command {
    /// Every kind.
    pub const ALL: [Self; 10] = [
        Self::Study,
        Self::Variance,
        Self::Train,
        Self::Sweep,
        Self::Floor,
        Self::Saddle,
        Self::Wells,
        Self::Predict,
        Self::Export,
        Self::Bench,
    ];

    /// Its words on the command line.
    pub fn name(self) -> &'static str {
        [
            "study",
            "variance",
            "train",
            "sweep",
            "floor",
            "escape saddle",
            "escape wells",
            "predict",
            "export",
            "bench",
        ][self as usize]
    }
}
