use super::Context;
use crate::outcome::Outcome;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args, _context: &mut Context) -> anyhow::Result<Outcome> {
    anyhow::bail!("`call` is not built yet")
}
