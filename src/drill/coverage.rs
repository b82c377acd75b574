use super::Recording;
use crate::outcome::Outcome;

/// Adds the coverage of `recording` to the outcome of a run.
pub fn report(_recording: &Recording, _least_percent: Option<f64>, _outcome: &mut Outcome) {}
