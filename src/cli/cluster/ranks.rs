//! What the command line needs of a team.

use noisescale::Team;

/// A team that can be ended from any of its processes.
pub trait Ranks: Team {
    fn abort(&self, code: u8);
}
