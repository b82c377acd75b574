//! The server under test in one era: one connection at a time, opened again when a check spoils it.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use http::{HeaderValue, Method};
use serde_json::{Value, json};

use super::ledger::{Ledger, Topic};
use super::lists::Pages;
use super::message::{Exchange, SESSION_HEADER, VERSION_HEADER, client_info};
use crate::mcp::{Catalog, Revision, Server, Transport};
use crate::session::raw::{self, Head, Wire};
use crate::session::{self, Cause, Failure};

/// How long something that must not come is given to come.
pub const MOMENT: Duration = Duration::from_millis(100);
/// The wait for a server that has already shown that it leaves requests unanswered.
pub const SHORT_WAIT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq)]
pub enum Carrier {
    Stdio,
    Streamable,
    Sse,
}

pub struct Peer {
    pub server: Server,
    pub options: session::Options,
    pub revision: Revision,
    /// The first result of `initialize` or `server/discover`.
    pub greeting: Value,
    pub startup: Duration,
    pub is_modern_only: bool,
    /// The response to `notifications/initialized`.
    pub initialized: Option<Head>,
    pub session: Option<HeaderValue>,
    pub ledger: Ledger,
    pub listed: HashMap<&'static str, Result<Rc<Pages>, Failure>>,
    /// The messages since the check began, but for the replies that [`Self::send`] gave.
    pub heard: Vec<Value>,
    /// The limit on each wait.
    pub patience: Duration,
    pub wire: Option<Wire>,
    pub is_spoiled: bool,
    /// Whether nothing but the handshake has been sent on this connection.
    is_untouched: bool,
    pub last_id: i64,
}

impl Peer {
    pub fn new(server: &Server, options: &session::Options, revision: Revision) -> Self {
        Self {
            server: server.clone(),
            options: options.clone(),
            revision,
            greeting: Value::Null,
            startup: Duration::ZERO,
            is_modern_only: false,
            initialized: None,
            session: None,
            ledger: Ledger::default(),
            listed: HashMap::new(),
            heard: Vec::new(),
            patience: options.timeout,
            wire: None,
            is_spoiled: false,
            is_untouched: false,
            last_id: 0,
        }
    }

    pub fn carrier(&self) -> Carrier {
        match self.server.remote().map(|remote| remote.transport) {
            None => Carrier::Stdio,
            Some(Some(Transport::Sse)) => Carrier::Sse,
            Some(_) => Carrier::Streamable,
        }
    }

    pub fn declares(&self, capability: &str) -> bool {
        !self.greeting["capabilities"][capability].is_null()
    }

    pub fn identity(&self) -> Catalog {
        let modern = &self.greeting["_meta"]["io.modelcontextprotocol/serverInfo"];
        let server_info = self.greeting.get("serverInfo").unwrap_or(modern).clone();
        Catalog { server_info, ..Catalog::default() }
    }

    /// Ends the connection, and makes a new one without a handshake. That is a new process too,
    /// where we start the server.
    pub async fn reach(&mut self) -> Result<(), Failure> {
        self.close().await;
        self.ledger.connected(self.carrier() == Carrier::Stdio);
        self.wire = Some(Wire::open(&self.server, &self.options).await?);
        Ok(())
    }

    /// Makes a new connection that is ready for requests.
    pub async fn open(&mut self) -> Result<(), Failure> {
        self.close().await;
        let began = Instant::now();
        self.reach().await?;
        let greeted = self.greet().await;
        self.startup = began.elapsed();
        (self.is_spoiled, self.is_untouched) = (greeted.is_err(), greeted.is_ok());
        greeted
    }

    /// Keeps the connection unless a check has spoiled it.
    pub async fn ready(&mut self) -> Result<(), Failure> {
        if self.wire.is_none() || self.is_spoiled { self.open().await } else { Ok(()) }
    }

    /// Keeps the connection only if no check has used it.
    pub async fn untouched(&mut self) -> Result<(), Failure> {
        if self.is_untouched { Ok(()) } else { self.open().await }
    }

    async fn greet(&mut self) -> Result<(), Failure> {
        let exchange = match self.revision.is_modern() {
            true => {
                let discover = self.request("server/discover", Value::Null);
                self.send_within(discover, self.options.timeout).await?
            }
            false => self.initialize(self.revision.name(), json!({})).await?,
        };
        let step = exchange.method.clone();
        let result = exchange.into_result()?;
        let agreed = raw::agreed(&result, self.revision, self.server.protocol.is_some());
        let agreed = agreed.map_err(|cause| Failure { step, ..cause.into() })?;
        if self.greeting.is_null() {
            (self.revision, self.greeting) = (agreed, result);
        }
        if !self.revision.is_modern() {
            self.initialized = self.notify("notifications/initialized", Value::Null).await?;
        }
        Ok(())
    }

    pub async fn initialize(
        &mut self,
        offer: &str,
        capabilities: Value,
    ) -> Result<Exchange, Failure> {
        let params = json!({
            "protocolVersion": offer,
            "capabilities": capabilities,
            "clientInfo": client_info(),
        });
        let request = self.request("initialize", params).with_header(VERSION_HEADER, None);
        let exchange = self.send_within(request, self.options.timeout).await?;
        self.session =
            exchange.head.as_ref().and_then(|head| head.headers.get(SESSION_HEADER).cloned());
        Ok(exchange)
    }

    pub async fn close(&mut self) {
        if self.session.is_some() {
            let _ = self.http(Method::DELETE, &[], self.patience.min(SHORT_WAIT)).await;
        }
        if let Some(mut wire) = self.wire.take() {
            let unfinished = wire.close().await;
            while let Some(frame) = wire.arrived() {
                self.ledger.heard(&frame, self.revision);
            }
            unfinished.into_iter().for_each(|rest| self.ledger.note(Topic::Stdout, Some(rest)));
        }
        (self.session, self.is_spoiled, self.is_untouched) = (None, false, false);
        self.heard.clear();
    }

    pub fn wire(&mut self) -> Result<&mut Wire, Cause> {
        self.is_untouched = false;
        self.wire.as_mut().ok_or(Cause::StreamCut)
    }
}
