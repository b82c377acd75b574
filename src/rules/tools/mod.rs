//! Rules for what a server advertises: wording (D) and schemas (S).

mod injection;
mod reach;

use super::Rule;
use crate::document::Node;
use crate::finding::Finding;
use crate::mcp::Catalog;
use crate::source::{Source, Span};
pub use injection::injection;
pub use reach::{NOTHING_TO_PROBE, SERVER_DID_NOT_START};

pub const RULES: &[&[Rule]] = &[reach::RULES];

/// The ids that `--client` takes beside those of the clients and `all`.
pub const APIS: [&str; 5] = ["anthropic", "openai", "gemini", "openai-strict", "anthropic-strict"];

/// A catalog, and where it comes from.
pub struct Server<'a> {
    /// The server's key in a config, or else the name that it gives itself, or the file's.
    pub name: &'a str,
    pub catalog: &'a Catalog,
    pub origin: Origin<'a>,
}

pub enum Origin<'a> {
    /// A catalog file and its root. Findings point into it.
    File(&'a Source, &'a Node),
    /// A live server and the name of its entry in a config. Findings point at that name.
    Entry(&'a Source, Span),
    /// A live server from the command line.
    Live,
}

pub struct Audit;
pub struct Faults;

/// Checks each server, and the live ones against each other. `clients` holds the ids that
/// `--client` or the settings name, as written: `all` is understood here.
pub fn check(_servers: &[Server], _clients: &[String]) -> Vec<Finding> {
    Vec::new()
}
