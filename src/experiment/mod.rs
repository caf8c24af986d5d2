//! One module for each command. An experiment fills in its config's defaults, drives the engine in
//! rounds over plain state, and returns one result.

pub(crate) mod bench;
mod ensemble;
pub(crate) mod export;
pub(crate) mod floor;
mod job;
mod journal;
mod lab;
pub(crate) mod model;
pub(crate) mod outcome;
mod plan;
pub(crate) mod predict;
pub(crate) mod saddle;
mod setup;
pub(crate) mod study;
pub(crate) mod summary;
pub(crate) mod sweep;
mod tail;
mod timer;
pub(crate) mod train;
pub(crate) mod variance;
pub(crate) mod wells;

pub use job::Job;
pub use lab::Progress;
