//! Server-sent events, bounded in size.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures::stream::{BoxStream, StreamExt};
use reqwest::Response;
use serde_json::Value;
use sse_stream::{Sse, SseStream};

use super::failure::Cause;
use super::frame::{self, Frame};
use super::limits;
use super::tap::{Origin, Tap};
use crate::secrets::excerpt;

pub const EVENT_STREAM: &str = "text/event-stream";

/// The events of `response`. An error is the last item.
pub fn events(response: Response) -> BoxStream<'static, Result<Sse, Cause>> {
    let held = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&held);
    let chunks = response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(std::io::Error::other)?;
        let is_too_large =
            counted.fetch_add(chunk.len(), Ordering::Relaxed) > limits::MESSAGE_BYTES;
        if is_too_large {
            Err(std::io::ErrorKind::OutOfMemory.into())
        } else {
            Ok::<_, std::io::Error>(chunk)
        }
    });
    let events = SseStream::from_bytes_stream(chunks).scan(false, move |ended, event| {
        let is_too_large = held.swap(0, Ordering::Relaxed) > limits::MESSAGE_BYTES;
        let event = event.map_err(|error| match error {
            sse_stream::Error::Body(_) if is_too_large => Cause::TooLarge,
            sse_stream::Error::Body(_) => Cause::StreamCut,
            other => Cause::Malformed(format!("is a broken event stream: {other}")),
        });
        let was_ended = std::mem::replace(ended, event.is_err());
        std::future::ready((!was_ended).then_some(event))
    });
    events.boxed()
}

/// Passes the message in `event`, if it has one, through the tap, and gives the stand-ins.
pub fn pass_on(event: &mut Sse, tap: &Tap) -> Vec<Value> {
    let data = event.data.take().unwrap_or_default();
    let Some(name) = event.event.take().filter(|name| !name.is_empty() && name != "message") else {
        return tap.incoming(data.as_bytes(), Origin::Event);
    };
    if matches!(frame::split(&data), Frame::Message(message) if message.method.is_none()) {
        let name = excerpt(&name, 40);
        tap.lock()
            .stray(format!("a reply came in an event named `{name}`; clients read only `message`"));
    }
    Vec::new()
}
