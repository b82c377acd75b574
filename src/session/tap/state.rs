//! What a session is waiting for, and what each frame means in that light.
//!
//! A session awaits one reply at a time, which is what lets a stray frame be explained.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::Origin;
use crate::mcp::{Answer, Notification, Reply};
use crate::secrets::excerpt;
use crate::session::answers::Script;
use crate::session::failure::Cause;
use crate::session::frame::{self, Envelope};
use crate::session::noise::Noise;
use crate::session::{Options, limits, stand_in};
use crate::wording::count;

struct Awaited {
    id: i64,
    method: String,
    sent: Instant,
}

#[derive(Default)]
pub struct State {
    awaited: Option<Awaited>,
    /// What became of the last request.
    pub settled: Option<Result<Reply, Cause>>,
    /// Why no reply can come any more.
    pub closed: Option<Cause>,
    pub http_status: Option<u16>,
    pub received_bytes: usize,
    pub is_modern: bool,
    pub tools_changed: bool,
    pub script: Script,
    pub noise: Noise,
    pub notifications: Vec<Notification>,
    /// Where the planted secret was shown.
    pub leak: Option<String>,
    highest_id: i64,
    /// Requests whose reply may still come, and is then no fault.
    abandoned: HashSet<i64>,
    /// Whether a notification of ours may be what an error without an id is about.
    notified: bool,
    notification_count: usize,
    notification_bytes: usize,
    strays: Vec<String>,
    warnings: Vec<String>,
    warned: HashSet<String>,
}

impl State {
    pub(super) fn note_sent(&mut self, request: Option<(i64, &str)>) {
        let Some((id, method)) = request else {
            self.notified = true;
            return;
        };
        self.abandon();
        self.noise.forget_suspicion();
        self.strays.clear();
        (self.settled, self.http_status, self.highest_id) = (None, None, id);
        self.awaited = Some(Awaited { id, method: method.to_owned(), sent: Instant::now() });
    }

    /// Each warning is given once in a session.
    pub fn warn(&mut self, warning: String) {
        if self.warned.len() < limits::WARNINGS_KEPT && self.warned.insert(warning.clone()) {
            self.warnings.push(warning);
        }
    }

    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    pub fn take_notifications(&mut self) -> Vec<Notification> {
        (self.notification_count, self.notification_bytes) = (0, 0);
        std::mem::take(&mut self.notifications)
    }

    pub fn awaits(&self, id: i64) -> bool {
        self.awaited.as_ref().is_some_and(|awaited| awaited.id == id)
    }

    /// How long the current request has been under way.
    pub fn waited(&self) -> Duration {
        self.awaited.as_ref().map(|awaited| awaited.sent.elapsed()).unwrap_or_default()
    }

    /// Stops waiting for the current request.
    pub fn abandon(&mut self) {
        self.abandoned.extend(self.awaited.take().map(|awaited| awaited.id));
    }

    /// Stops waiting, and tells what had arrived instead of the reply.
    pub fn give_up(&mut self) -> Vec<String> {
        self.abandon();
        let mut evidence = std::mem::take(&mut self.strays);
        evidence.extend(self.noise.take_evidence());
        if let Some(first) = self.notifications.first() {
            let arrived = count(self.notification_count, "notification");
            evidence.push(format!("{arrived} had arrived, first {}", excerpt(&first.method, 80)));
        }
        evidence
    }

    /// Ends the awaited request with `cause`, and gives the stand-in that lets rmcp end it too.
    pub fn fail(&mut self, cause: Cause) -> Option<Value> {
        let awaited = self.awaited.take()?;
        self.abandoned.insert(awaited.id);
        self.settled = Some(Err(cause));
        Some(stand_in::reply(awaited.id, &awaited.method, None, self.is_modern))
    }

    pub(super) fn note_noise(&mut self, text: &str, origin: Origin) -> Option<Value> {
        let quote = || excerpt(text, limits::QUOTE_BYTES);
        match origin {
            Origin::Stdout => {
                let framing =
                    self.noise.note(text, self.awaited.as_ref().map(|awaited| awaited.id))?;
                self.fail(Cause::Framing(framing))
            }
            Origin::Event => {
                self.stray(format!("an event held no JSON-RPC message: {}", quote()));
                None
            }
            Origin::Body => {
                self.fail(Cause::Malformed(format!("is no JSON-RPC message: {}", quote())))
            }
        }
    }

    /// Something odd: a warning by itself, and evidence if the reply then fails to come.
    pub fn stray(&mut self, what: String) {
        if self.strays.len() < 3 {
            self.strays.push(what.clone());
        }
        self.warn(what);
    }

    pub(super) fn route(
        &mut self,
        message: &Envelope,
        origin: Origin,
        arrived: Instant,
        options: &Options,
    ) -> Option<Value> {
        let Some(method) = &message.method else {
            return self.take_reply(message, origin, arrived);
        };
        let params = || {
            message.params.and_then(|raw| frame::value(raw, &mut |_| {}).ok()).unwrap_or_default()
        };
        let Some(id) = message
            .id
            .and_then(|id| serde_json::from_str::<Value>(id.get()).ok())
            .filter(|id| !id.is_null())
        else {
            self.keep_notification(method, message.params.map_or(0, |raw| raw.get().len()), params);
            return None;
        };
        if method != "ping" && self.awaited.as_ref().is_some_and(|own| own.method == *method) {
            self.stray("the server sent our own request back".into());
        } else if self.is_modern {
            self.warn(format!(
                "the server sent a request of its own ({}), which 2026-07-28 forbids",
                excerpt(method, 80)
            ));
        }
        Some(match method.as_ref() {
            "ping" => stand_in::ping(id),
            _ => {
                stand_in::question(id, self.script.answer(method, &params(), options.capabilities))
            }
        })
    }

    /// Past the limits only the first of each method is kept, so that `excludes` stays true.
    fn keep_notification(&mut self, method: &str, bytes: usize, params: impl Fn() -> Value) {
        self.tools_changed |= method == "notifications/tools/list_changed";
        self.notification_count += 1;
        let is_progress = method == "notifications/progress";
        let room = limits::NOTIFICATION_BYTES_KEPT * if is_progress { 2 } else { 1 };
        let fits = self.notification_bytes + bytes <= room;
        let kept = &self.notifications;
        let is_new = || !kept.iter().rev().any(|kept| kept.method == method);
        if kept.len() < 2 * limits::NOTIFICATIONS_KEPT
            && (is_progress || kept.len() < limits::NOTIFICATIONS_KEPT || is_new())
        {
            self.notification_bytes += if fits { bytes } else { 0 };
            let params = if fits { params() } else { Value::Null };
            self.notifications.push(Notification {
                method: method[..method.floor_char_boundary(200)].to_owned(),
                params,
            });
        }
    }

    fn take_reply(&mut self, reply: &Envelope, origin: Origin, arrived: Instant) -> Option<Value> {
        let shown_id = || excerpt(reply.id.map_or("null", |id| id.get()), 80);
        let is_anonymous = reply.id.is_none_or(|id| id.get() == "null");
        match reply.own_id() {
            Some((id, as_string)) if self.awaits(id) => {
                if as_string {
                    self.warn("the server turned a numeric request id into a string; send each id back unchanged".into());
                }
            }
            _ if is_anonymous
                && reply.is_error()
                && self.awaited.is_some()
                && (origin == Origin::Body || !self.notified) =>
            {
                self.warn("the server sent an error with id null, which clients cannot match to its request".into());
            }
            _ if origin == Origin::Body => {
                let sent = self.highest_id;
                return self.fail(Cause::Malformed(format!(
                    "has id {}, but the request had id {sent}",
                    shown_id()
                )));
            }
            Some((id, _)) if self.abandoned.remove(&id) => return None,
            Some((id, _)) if (0..=self.highest_id).contains(&id) => {
                self.stray("the server answered a request twice".into());
                return None;
            }
            _ if is_anonymous => {
                self.stray(
                    "the server sent a reply with id null; a notification must get no answer"
                        .into(),
                );
                return None;
            }
            _ => {
                self.stray(format!(
                    "a reply came with id {}, which no request had; send each id back unchanged",
                    shown_id()
                ));
                return None;
            }
        }
        let Awaited { id, method, sent } = self.awaited.take()?;
        let answer =
            reply.answer(&mut |mended| self.warn(format!("a reply to {method} holds {mended}")));
        let stand_in = stand_in::reply(id, &method, answer.as_ref().ok(), self.is_modern);
        self.notified = false;
        self.settled = Some(answer.map(|answer| self.reply(answer, arrived - sent)));
        Some(stand_in)
    }

    fn reply(&self, answer: Answer, latency: Duration) -> Reply {
        Reply { answer, latency, http_status: self.http_status, notifications: Vec::new() }
    }
}
