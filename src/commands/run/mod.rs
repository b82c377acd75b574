mod pack;

use super::Context;
use super::target::ServerArgs;
use crate::outcome::Outcome;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pack: pack::PackArgs,
    #[command(flatten)]
    target: ServerArgs,
}

pub fn run(args: Args, context: &mut Context) -> anyhow::Result<Outcome> {
    anyhow::ensure!(args.pack.is_chosen(), "drill files are not built yet");
    pack::run(&args.pack, &args.target, context)
}
