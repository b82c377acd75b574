use url::Url;

use super::failure::Cause;
use crate::mcp::Remote;

/// The access tokens for one server.
pub struct Tokens;

impl Tokens {
    /// `None` where the server has neither client credentials nor a stored sign-in.
    pub async fn of(_remote: &Remote, _url: &Url) -> Result<Option<Self>, Cause> {
        Ok(None)
    }

    /// A token that has not expired, asked for before every request.
    pub async fn current(&self) -> Result<String, Cause> {
        Ok(String::new())
    }
}

/// What to do about a 403 whose challenge asks for more scopes.
pub fn scope_hint(_login_command: &str, _challenge: Option<&str>) -> Option<String> {
    None
}
