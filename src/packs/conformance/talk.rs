//! Sending and listening on a peer's connection. Every frame goes through the ledger.

use std::time::Duration;

use http::{HeaderValue, Method};
use serde_json::{Value, json};

use super::message::{Exchange, Message, SESSION_HEADER, VERSION_HEADER};
use super::peer::{Carrier, MOMENT, Peer, SHORT_WAIT};
use crate::mcp::{Listing, Revision, RpcError};
use crate::session::raw::{self, Head, Header};
use crate::session::{Cause, Deadline, Failure};

const MESSAGES_KEPT: usize = 1000;

impl Peer {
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

    pub async fn send_within(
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
