//! `run --pack`.

use crate::commands::Context;
use crate::commands::target::ServerArgs;
use crate::outcome::Outcome;

#[derive(clap::Args)]
#[command(next_help_heading = "Packs")]
pub struct PackArgs {
    #[arg(long, value_name = "NAME")]
    pack: Vec<String>,
}

impl PackArgs {
    pub fn is_chosen(&self) -> bool {
        !self.pack.is_empty()
    }
}

pub fn run(
    _args: &PackArgs,
    _target: &ServerArgs,
    _context: &mut Context,
) -> anyhow::Result<Outcome> {
    anyhow::bail!("packs are not built yet")
}
