//! A team over MPI.

use mpi::datatype::PartitionMut;
use mpi::environment::Universe;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};
use noisescale::Team;

pub struct World {
    world: SimpleCommunicator,
    local_rank: usize,
    _universe: Universe,
}

impl World {
    pub fn join() -> Option<Self> {
        let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled)?;
        let world = universe.world();
        let local_rank = world.split_shared(world.rank()).rank() as usize;
        Some(Self { world, local_rank, _universe: universe })
    }
}

impl Drop for World {
    /// A rank that left with a failing status would have the leader killed while it writes.
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.world.abort(1);
        }
        self.world.barrier();
    }
}

impl Team for World {
    fn rank(&self) -> usize {
        self.world.rank() as usize
    }

    fn local_rank(&self) -> usize {
        self.local_rank
    }

    fn size(&self) -> usize {
        self.world.size() as usize
    }

    fn exchange(&self, bytes: &[u8]) -> Vec<Vec<u8>> {
        let mut lengths = vec![0usize; self.size()];
        self.world.all_gather_into(&bytes.len(), &mut lengths[..]);
        // MPI counts in 32 bits, so long messages go in pieces.
        let (piece, mut shares) = ((1 << 30) / self.size(), vec![Vec::new(); self.size()]);
        for first in (0..lengths.iter().copied().max().unwrap_or(0)).step_by(piece) {
            let counts: Vec<i32> = lengths
                .iter()
                .map(|length| length.saturating_sub(first).min(piece) as i32)
                .collect();
            let starts: Vec<i32> = counts
                .iter()
                .scan(0, |end, count| Some(std::mem::replace(end, *end + count)))
                .collect();
            let mut all = vec![0u8; counts.iter().sum::<i32>() as usize];
            let mine = &bytes[first.min(bytes.len())..][..counts[self.rank()] as usize];
            self.world.all_gather_varcount_into(
                mine,
                &mut PartitionMut::new(&mut all[..], &counts[..], &starts[..]),
            );
            for (share, (&start, &count)) in shares.iter_mut().zip(starts.iter().zip(&counts)) {
                share.extend_from_slice(&all[start as usize..][..count as usize]);
            }
        }
        shares
    }
}

impl super::ranks::Ranks for World {
    fn abort(&self, code: u8) {
        self.world.abort(code.into());
    }
}
