use super::Recording;
use crate::outcome::Outcome;

/// Adds the drills that notice no change in their reply to the outcome of a run.
pub fn report(_recording: &Recording, _strict: bool, _outcome: &mut Outcome) {}
