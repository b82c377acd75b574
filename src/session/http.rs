//! The Streamable HTTP transport, as the client under rmcp's own worker.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use ::http::header::{ACCEPT, CONTENT_TYPE};
use ::http::{HeaderMap, HeaderName, HeaderValue, Method};
use futures::stream::{self, BoxStream, StreamExt};
use reqwest::Response;
use rmcp::model::ClientJsonRpcMessage;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::common::client_side_sse::FixedInterval;
use rmcp::transport::streamable_http_client::{
    SseError, StreamableHttpClient, StreamableHttpClientTransportConfig, StreamableHttpError,
    StreamableHttpPostResponse as Posted,
};
use serde_json::Value;
use sse_stream::Sse;

use super::channel::Outgoing;
use super::events::{EVENT_STREAM, events, pass_on};
use super::failure::{Cause, Failure};
use super::frame::{self, Frame};
use super::stand_in;
use super::tap::Origin;
use super::web::{self, Web};

const SESSION_ID: &str = "mcp-session-id";

type Headers = HashMap<HeaderName, HeaderValue>;
type Events = BoxStream<'static, Result<Sse, SseError>>;
/// Failures go to the tap, so rmcp is told of none.
type Outcome<T> = Result<T, StreamableHttpError<Infallible>>;

pub fn transport(web: &Web) -> StreamableHttpClientTransport<Web> {
    let mut resumption = FixedInterval::default();
    (resumption.max_times, resumption.duration) = (Some(3), Duration::from_millis(500));
    let mut config = StreamableHttpClientTransportConfig::with_uri(web.url().as_str());
    config.retry_config = Arc::new(resumption);
    // By default rmcp would send a tool call a second time.
    config.reinit_on_expired_session = false;
    StreamableHttpClientTransport::with_client(web.clone(), config)
}

fn headers(given: Headers, session: Option<&str>, accept: &'static str) -> HeaderMap {
    let mut headers: HeaderMap = given.into_iter().collect();
    headers.insert(ACCEPT, HeaderValue::from_static(accept));
    headers.extend(session.and_then(|id| web::header(SESSION_ID, id).ok()));
    headers
}

impl Web {
    /// Gives the failure of a POST to its request, or makes a warning of it.
    pub fn post_failed(&self, id: Option<i64>, cause: Cause) -> Option<Value> {
        let mut state = self.tap().lock();
        if id.is_none() {
            state.warn(
                Failure { step: "a notification".into(), ..cause.into() }.diagnosis().message,
            );
        } else if id.is_some_and(|id| state.awaits(id)) {
            return state.fail(cause);
        }
        None
    }

    async fn post(&self, message: Outgoing, mut headers: HeaderMap) -> Result<Posted, Cause> {
        let has_session = headers.contains_key(SESSION_ID);
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let response = self.send(Method::POST, self.url(), headers, Some(message.bytes)).await?;
        let status = response.status();
        let is_awaited = || message.id.is_some_and(|id| self.tap().lock().awaits(id));
        if is_awaited() {
            self.tap().lock().http_status = Some(status.as_u16());
        }
        let session = web::text_of(&response, SESSION_ID);
        let body = if !status.is_success() {
            let (cause, body) = self.refusal(response).await;
            match status.as_u16() {
                404 if has_session => return Err(Cause::SessionExpired),
                400 | 404 | 500 if answers(&body, message.id) => body,
                _ => return Err(cause),
            }
        } else if message.id.is_none() {
            return Ok(Posted::Accepted);
        } else {
            match web::content_type(&response).as_str() {
                EVENT_STREAM => {
                    return Ok(Posted::Sse(self.stand_in_events(response, message.id), session));
                }
                "application/json" => self.body(response).await?,
                _ => return Err(self.not_mcp(response).await),
            }
        };
        let stand_ins =
            if is_awaited() { self.tap().incoming(&body, Origin::Body) } else { Vec::new() };
        let reply = stand_ins.into_iter().rfind(|stand_in| stand_in.get("method").is_none());
        let reply = reply.and_then(stand_in::typed).ok_or_else(|| {
            Cause::Malformed(format!("is HTTP {status} without a JSON-RPC reply in its body"))
        })?;
        Ok(Posted::Json(reply, session))
    }

    /// The events of `response` with stand-ins for their data; rmcp needs `id` and `retry` to resume.
    fn stand_in_events(&self, response: Response, request: Option<i64>) -> Events {
        let web = self.clone();
        let swap = move |event: Result<Sse, Cause>| {
            let (mark, stand_ins) = match event {
                Ok(mut event) => {
                    let stand_ins = pass_on(&mut event, web.tap());
                    (event, stand_ins)
                }
                // rmcp resumes a cut stream where it can, and says so where it cannot.
                Err(Cause::StreamCut) => (Sse::default(), Vec::new()),
                Err(cause) => (
                    Sse::default(),
                    request.and_then(|_| web.post_failed(request, cause)).into_iter().collect(),
                ),
            };
            let messages =
                stand_ins.into_iter().map(|stand_in| Sse::default().data(stand_in::text(stand_in)));
            stream::iter(std::iter::once(mark).chain(messages).map(Ok))
        };
        events(response).flat_map(swap).boxed()
    }
}

/// Whether `body` is a reply to the request `id`.
fn answers(body: &[u8], id: Option<i64>) -> bool {
    let text = String::from_utf8_lossy(body);
    matches!(frame::split(&text), Frame::Message(reply) if reply.is_error() && id.is_some() && reply.own_id().map(|(own, _)| own) == id)
}

impl StreamableHttpClient for Web {
    type Error = Infallible;

    async fn post_message(
        &self,
        _uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _token: Option<String>,
        given: Headers,
    ) -> Outcome<Posted> {
        let message = Outgoing::through(self.tap(), &message);
        let id = message.id;
        let headers = headers(given, session.as_deref(), "application/json, text/event-stream");
        Ok(self.post(message, headers).await.unwrap_or_else(|cause| {
            let stand_in = self.post_failed(id, cause).and_then(stand_in::typed);
            stand_in.map_or(Posted::Accepted, |reply| Posted::Json(reply, None))
        }))
    }

    async fn delete_session(
        &self,
        _uri: Arc<str>,
        session: Arc<str>,
        _token: Option<String>,
        given: Headers,
    ) -> Outcome<()> {
        // A server may refuse to end a session, and we are leaving anyway.
        let _ = self
            .send(Method::DELETE, self.url(), headers(given, Some(&session), "*/*"), None)
            .await;
        Ok(())
    }

    async fn get_stream(
        &self,
        _uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _token: Option<String>,
        given: Headers,
    ) -> Outcome<Events> {
        let mut headers = headers(given, session.as_deref(), EVENT_STREAM);
        headers.extend(last_event.and_then(|id| web::header("last-event-id", &id).ok()));
        match self.send(Method::GET, self.url(), headers, None).await {
            Ok(response)
                if response.status().is_success()
                    && web::content_type(&response) == EVENT_STREAM =>
            {
                Ok(self.stand_in_events(response, None))
            }
            _ => Err(StreamableHttpError::ServerDoesNotSupportSse),
        }
    }
}
