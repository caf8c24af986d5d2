//! The one seam along which a job is divided among processes.

use std::ops::Range;

use bytemuck::Pod;
use rayon::prelude::*;

/// The processes that run one job together. Each takes a share of the runs and of the predictions,
/// and hears the others' results, so all of them see the same results and make the same decisions.
pub trait Team {
    /// This process's place, from 0.
    fn rank(&self) -> usize;
    /// Its place among the processes on its own machine, which picks its GPU.
    fn local_rank(&self) -> usize;
    /// The number of processes.
    fn size(&self) -> usize;
    /// Gives every process the bytes of each, in rank order. All of them call it together.
    fn exchange(&self, bytes: &[u8]) -> Vec<Vec<u8>>;
}

/// A single process: the team of a job that is given no other.
#[derive(Clone, Copy, Debug)]
pub struct Alone;

impl Team for Alone {
    fn rank(&self) -> usize {
        0
    }

    fn local_rank(&self) -> usize {
        0
    }

    fn size(&self) -> usize {
        1
    }

    fn exchange(&self, bytes: &[u8]) -> Vec<Vec<u8>> {
        vec![bytes.to_vec()]
    }
}

impl<T: Team + ?Sized> Team for &T {
    fn rank(&self) -> usize {
        T::rank(self)
    }

    fn local_rank(&self) -> usize {
        T::local_rank(self)
    }

    fn size(&self) -> usize {
        T::size(self)
    }

    fn exchange(&self, bytes: &[u8]) -> Vec<Vec<u8>> {
        T::exchange(self, bytes)
    }
}

impl dyn Team + '_ {
    /// Rank 0's bytes, for what differs between processes, such as a timing.
    pub(crate) fn agree(&self, bytes: &[u8]) -> Vec<u8> {
        self.exchange(if self.rank() == 0 { bytes } else { &[] }).swap_remove(0)
    }

    /// This process's share of `count` items, which are divided in steps of `grain`.
    pub(super) fn share(&self, count: usize, grain: usize) -> Range<usize> {
        let edge = |rank: usize| {
            (count.div_ceil(grain) * rank).div_ceil(self.size()).saturating_mul(grain).min(count)
        };
        edge(self.rank())..edge(self.rank() + 1)
    }

    /// Every process's values, in rank order; `None` if any of them had none to give.
    pub(super) fn gather<T: Pod>(&self, values: Option<Vec<T>>) -> Option<Vec<Vec<T>>> {
        if self.size() == 1 {
            return values.map(|values| vec![values]);
        }
        // A leading byte tells no values from none at all.
        let bytes = values.map(|values| [&[1], bytemuck::cast_slice(&values)].concat());
        let shares = self.exchange(&bytes.unwrap_or_default());
        shares.iter().map(|share| Some(bytemuck::pod_collect_to_vec(share.get(1..)?))).collect()
    }

    /// What `work` gives for each item, concatenated. Processes and their threads divide the items.
    pub(crate) fn divide<I: Sync, T: Pod + Send>(
        &self,
        items: &[I],
        work: impl Fn(&I) -> Vec<T> + Sync,
    ) -> Vec<T> {
        let mine = items[self.share(items.len(), 1)].par_iter().flat_map_iter(&work).collect();
        self.gather(Some(mine)).unwrap_or_default().concat()
    }
}
