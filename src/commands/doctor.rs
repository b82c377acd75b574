use super::Context;
use crate::outcome::Outcome;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args, _context: &mut Context) -> anyhow::Result<Outcome> {
    anyhow::bail!("`doctor` is not built yet")
}

pub const USAGE_EXIT_CODE: u8 = 3;

/// The whole command line, when the binary is started as `mcp-doctor`.
pub fn standalone(_arguments: Vec<std::ffi::OsString>) -> u8 {
    USAGE_EXIT_CODE
}
