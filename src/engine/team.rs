//! The one seam along which a job is divided among processes.

use std::ops::Range;

use crate::error::{Error, Result};

/// The processes that run one job together. Each runs all of it but the device's work, of which it
/// takes a share, so all of them see the same results and make the same decisions.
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

/// A single process.
pub(crate) struct Alone;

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

impl dyn Team + '_ {
    /// Rank 0's bytes, for what differs between processes, such as a timing.
    pub(crate) fn agree(&self, bytes: &[u8]) -> Vec<u8> {
        self.exchange(if self.rank() == 0 { bytes } else { &[] }).swap_remove(0)
    }

    /// Divides `count` items in steps of `grain`. `work` gives `outputs` lists, each with equally
    /// many words for each of its items; the result has those lists for all items, in order.
    pub(super) fn divide(
        &self,
        count: usize,
        grain: usize,
        work: impl FnOnce(Range<usize>) -> Result<Vec<Vec<u32>>>,
    ) -> Result<Vec<Vec<u32>>> {
        if self.size() == 1 {
            return work(0..count);
        }
        let edge = |rank: usize| {
            (count.div_ceil(grain) * rank).div_ceil(self.size()).saturating_mul(grain).min(count)
        };
        let mine = match work(edge(self.rank())..edge(self.rank() + 1)) {
            Err(Error::Interrupted) => None,
            other => Some(other?),
        };
        // A leading word says that this process was not interrupted, so that all stop in the same round.
        let words: Vec<u32> = mine
            .iter()
            .flat_map(|lists| [&[1][..]].into_iter().chain(lists.iter().map(Vec::as_slice)))
            .collect::<Vec<_>>()
            .concat();
        let shares = self.exchange(bytemuck::cast_slice(&words));
        let (outputs, bytes) =
            (mine.ok_or(Error::Interrupted)?.len(), shares.iter().map(Vec::len).sum::<usize>());
        let mut all: Vec<Vec<u32>> =
            (0..outputs).map(|_| Vec::with_capacity(bytes / 4 / outputs)).collect();
        for share in &shares {
            let (words, _) = share.get(4..).ok_or(Error::Interrupted)?.as_chunks();
            for (list, part) in all.iter_mut().zip(words.chunks((words.len() / outputs).max(1))) {
                list.extend(part.iter().copied().map(u32::from_ne_bytes));
            }
        }
        Ok(all)
    }
}
