//! The health of many servers: those of configs, or those that a registry lists.

mod configured;
mod health;
mod hosts;
mod journal;
mod listed;
mod registry;
mod table;
mod target;
mod visitor;

pub use configured::in_configs;
pub use health::Health;
pub use journal::Journal;
pub use registry::{OFFICIAL_URL, in_registry};
pub use table::outcome;
pub use target::{Selection, Target};
pub use visitor::Visitor;
