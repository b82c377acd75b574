//! The server under test in one era: one connection at a time, opened again when a check spoils it.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use http::{HeaderValue, Method};
use serde_json::{Value, json};

use super::ledger::{Ledger, Topic};
use super::lists::Pages;
use super::message::{Exchange, Message, SESSION_HEADER, VERSION_HEADER, client_info};
use crate::mcp::{Catalog, Listing, Revision, RpcError, Server, Transport};
use crate::session::raw::{self, Head, Header, Wire};
use crate::session::{self, Cause, Deadline, Failure};

/// How long something that must not come is given to come.
pub const MOMENT: Duration = Duration::from_millis(100);
/// The wait for a server that has already shown that it leaves requests unanswered.
pub const SHORT_WAIT: Duration = Duration::from_secs(5);
const MESSAGES_KEPT: usize = 1000;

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
    wire: Option<Wire>,
    is_spoiled: bool,
    /// Whether nothing but the handshake has been sent on this connection.
    is_untouched: bool,
    last_id: i64,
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

    fn headers(&self) -> Vec<Header> {
        let is_versioned = self.revision >= Revision::V2025_06_18;
        vec![
            ("accept", Some(HeaderValue::from_static("application/json, text/event-stream"))),
            (VERSION_HEADER, is_versioned.then(|| HeaderValue::from_static(self.revision.name()))),
            (SESSION_HEADER, self.session.clone()),
        ]
    }

    pub fn request(&mut self, method: &str, params: Value) -> Message {
        self.last_id += 1;
        Message::new(self.revision, Some(self.last_id), method, params, self.headers())
    }

    /// A request that changes nothing, and that this server must answer.
    pub fn plain_request(&mut self) -> Message {
        let listing = Listing::ALL.into_iter().find(|listing| self.declares(listing.capability()));
        let modern = listing.map_or("server/discover", Listing::method);
        self.request(if self.revision.is_modern() { modern } else { "ping" }, Value::Null)
    }

    pub async fn ask(&mut self, method: &str, params: Value) -> Result<Exchange, Failure> {
        let request = self.request(method, params);
        self.send(request).await
    }

    /// Shows that the server is alive, and has read all that was sent before.
    pub async fn ask_anything(&mut self) -> Result<Exchange, Failure> {
        let request = self.plain_request();
        self.send(request).await
    }

    pub async fn notify(&mut self, method: &str, params: Value) -> Result<Option<Head>, Failure> {
        let head =
            self.post(&Message::new(self.revision, None, method, params, self.headers())).await?;
        if self.carrier() == Carrier::Streamable {
            self.linger(MOMENT).await;
        }
        Ok(head)
    }

    /// Sends a request, and waits for its reply or for an HTTP response that has none.
    pub async fn send(&mut self, request: Message) -> Result<Exchange, Failure> {
        self.send_within(request, self.patience).await
    }

    async fn send_within(
        &mut self,
        request: Message,
        limit: Duration,
    ) -> Result<Exchange, Failure> {
        let head = self.post(&request).await?;
        let is_reply = |message: &Value| {
            message.get("method").is_none() && message["id"] == request.body["id"]
        };
        let is_streamable = self.carrier() == Carrier::Streamable;
        let is_over = head
            .as_ref()
            .is_some_and(|head| head.refusal.is_some() || (is_streamable && head.body.is_some()));
        let reply = match self.listen(if is_over { Duration::ZERO } else { limit }, is_reply).await
        {
            Ok(reply) => reply,
            Err(_) if is_over => Value::Null,
            Err(cause) => return Err(self.failure(request.method(), cause).await),
        };
        if is_streamable {
            // The stream ends here, unless the server has more to say than it should.
            self.linger(MOMENT).await;
        }
        Ok(Exchange { method: request.method().to_owned(), head, reply })
    }

    /// Sends anything, and waits only for the HTTP response, if there is to be one.
    pub async fn post(&mut self, message: &Message) -> Result<Option<Head>, Failure> {
        self.ledger.sent(message);
        match self.transmit(message).await {
            Ok(Some(Head { status: 429, refusal: Some(cause), .. })) | Err(cause) => {
                Err(self.failure(message.method(), cause).await)
            }
            Ok(head) => Ok(head),
        }
    }

    async fn transmit(&mut self, message: &Message) -> Result<Option<Head>, Cause> {
        let (carrier, id) = (self.carrier(), &message.body["id"]);
        if carrier == Carrier::Stdio {
            let number = (!id.is_null()).then_some((self.last_id, message.method()));
            self.wire()?.write(message.bytes(), number);
            return Ok(None);
        }
        let deadline = Deadline::after(self.patience);
        let head = self
            .wire()?
            .http(Method::POST, &message.headers, Some(message.bytes()), deadline)
            .await?;
        if carrier == Carrier::Streamable || head.refusal.is_some() {
            self.ledger.responded(&head, (!id.is_null()).then(|| message.method()));
        }
        Ok(Some(head))
    }

    /// A GET or DELETE with the headers of the session, and `extra`.
    pub async fn http(
        &mut self,
        verb: Method,
        extra: &[Header],
        limit: Duration,
    ) -> Result<Head, Cause> {
        let mut headers = [&self.headers(), extra].concat();
        if verb == Method::GET {
            headers.push(("accept", Some(HeaderValue::from_static("text/event-stream"))));
        }
        let head = self.wire()?.http(verb, &headers, None, Deadline::after(limit)).await?;
        self.ledger.responded(&head, None);
        self.linger(Duration::ZERO).await;
        Ok(head)
    }

    /// Waits for a message that is `wanted`. The others go to [`Self::heard`].
    pub async fn listen(
        &mut self,
        limit: Duration,
        wanted: impl Fn(&Value) -> bool,
    ) -> Result<Value, Cause> {
        let deadline = Deadline::after(limit);
        let may_resume =
            limit > MOMENT && self.carrier() == Carrier::Streamable && !self.revision.is_modern();
        loop {
            let headers = self.headers();
            let frame = match self.wire()?.next(deadline).await {
                Err(Cause::StreamCut)
                    if may_resume && self.wire()?.resume(&headers, deadline).await? =>
                {
                    continue;
                }
                frame => frame?,
            };
            let mut found = None;
            for message in self.ledger.heard(&frame, self.revision) {
                self.answer(&message).await;
                if found.is_none() && wanted(&message) {
                    found = Some(message);
                } else if self.heard.len() < MESSAGES_KEPT
                    && frame.len() < raw::LISTING_BYTES / MESSAGES_KEPT
                {
                    self.heard.push(message);
                }
            }
            if let Some(message) = found {
                return Ok(message);
            }
        }
    }

    pub async fn linger(&mut self, time: Duration) {
        let _ = self.listen(time, |_| false).await;
    }

    /// A server may hold its reply back until a request of its own has been answered.
    async fn answer(&mut self, message: &Value) {
        let (Some(method), Some(id)) = (message.get("method"), message.get("id")) else { return };
        if self.revision.is_modern() {
            return;
        }
        let mut answer = json!({ "jsonrpc": "2.0", "id": id });
        match method == "ping" {
            true => answer["result"] = json!({}),
            false => {
                answer["error"] =
                    json!({ "code": RpcError::METHOD_NOT_FOUND, "message": "Method not found" })
            }
        }
        let (headers, deadline) = (self.headers(), Deadline::after(self.patience));
        if let Some(wire) = &self.wire {
            wire.answer(answer.to_string().into_bytes(), &headers, deadline).await;
        }
    }

    /// `cause` as the failure of `step`. The next check gets a new connection.
    pub async fn failure(&mut self, step: &str, cause: Cause) -> Failure {
        self.is_spoiled = true;
        if matches!(cause, Cause::Timeout(_)) {
            self.patience = self.patience.min(SHORT_WAIT);
        }
        match &self.wire {
            Some(wire) => wire.failure(step, cause).await,
            None => cause.into(),
        }
    }
}
