use crate::mcp::Server;
use crate::outcome::Suite;
use crate::session;

pub async fn run(
    _server: &Server,
    _session: &session::Options,
    _options: &super::Options,
) -> anyhow::Result<Vec<Suite>> {
    anyhow::bail!("this pack is not built yet")
}
