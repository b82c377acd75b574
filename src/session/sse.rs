//! The HTTP+SSE transport of 2024-11-05, which rmcp no longer has.

use ::http::header::{ACCEPT, CONTENT_TYPE};
use ::http::{HeaderMap, HeaderValue, Method};
use futures::stream::{BoxStream, StreamExt};
use serde_json::Value;
use sse_stream::Sse;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use url::Url;

use super::channel::{Channel, Outgoing};
use super::events::{EVENT_STREAM, events, pass_on};
use super::failure::Cause;
use super::limits::QUOTE_BYTES;
use super::web::{self, Web};
use crate::secrets::excerpt;

pub type Events = BoxStream<'static, Result<Sse, Cause>>;

/// Opens the stream and waits for it to name the endpoint to post to.
pub async fn attach(web: &Web, tasks: &mut JoinSet<()>) -> Result<Channel, Cause> {
    let accept = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static(EVENT_STREAM))]);
    let response = web.send(Method::GET, web.url(), accept, None).await?;
    if !response.status().is_success() {
        return Err(web.refusal(response).await.0);
    }
    if web::content_type(&response) != EVENT_STREAM {
        return Err(web.not_mcp(response).await);
    }
    let mut events = events(response);
    let endpoint = endpoint(web.url(), &mut events).await?;
    let (channel, ends) = Channel::new(web.tap());
    tasks.spawn(write(web.clone(), endpoint, ends.outgoing, ends.incoming.downgrade()));
    tasks.spawn(read(web.clone(), events, ends.incoming));
    Ok(channel)
}

pub async fn endpoint(base: &Url, events: &mut Events) -> Result<Url, Cause> {
    loop {
        let event = events.next().await.ok_or(Cause::StreamCut)??;
        if event.event.as_deref() == Some("endpoint") {
            let named = event.data.unwrap_or_default();
            let endpoint = base.join(named.trim()).ok().filter(|url| url.origin() == base.origin());
            return endpoint.ok_or_else(|| Cause::ForeignEndpoint(excerpt(&named, QUOTE_BYTES)));
        }
    }
}

async fn read(web: Web, mut events: Events, incoming: mpsc::Sender<Value>) {
    let cause = loop {
        let stand_ins = match events.next().await.unwrap_or(Err(Cause::StreamCut)) {
            Ok(mut event) => pass_on(&mut event, web.tap()),
            Err(cause) => break cause,
        };
        for stand_in in stand_ins {
            let _ = incoming.send(stand_in).await;
        }
    };
    web.tap().lock().closed = Some(cause);
}

async fn write(
    web: Web,
    endpoint: Url,
    mut outgoing: mpsc::Receiver<Outgoing>,
    incoming: mpsc::WeakSender<Value>,
) {
    let mut requests = JoinSet::new();
    while let Some(message) = outgoing.recv().await {
        let is_request = message.id.is_some();
        let posting = post(web.clone(), endpoint.clone(), message, incoming.clone());
        // A server may hold a request's POST until we have answered a question of its own.
        if is_request {
            requests.spawn(posting);
        } else {
            posting.await;
        }
        while requests.try_join_next().is_some() {}
    }
}

async fn post(web: Web, endpoint: Url, message: Outgoing, incoming: mpsc::WeakSender<Value>) {
    let json = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
    if message.id.is_some() {
        web.tap().lock().http_status = Some(202);
    }
    let cause = match web.send(Method::POST, &endpoint, json, Some(message.bytes)).await {
        Ok(response) if response.status().is_success() => return,
        Ok(response) if response.status() == 404 => Cause::SessionExpired,
        Ok(response) => web.refusal(response).await.0,
        Err(cause) => cause,
    };
    if let Some((stand_in, incoming)) = web.post_failed(message.id, cause).zip(incoming.upgrade()) {
        let _ = incoming.send(stand_in).await;
    }
}
