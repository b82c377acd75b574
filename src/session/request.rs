//! An open session, and one request on it.

use std::time::Duration;

use rmcp::RoleClient;
use rmcp::model::{ClientRequest, CustomRequest};
use rmcp::service::{PeerRequestOptions, RequestHandle};
use serde_json::Value;
use tokio::time::Instant;

use super::answers::{Script, Scripted};
use super::connect::Link;
use super::diagnosis::ending;
use super::failure::{Cause, Failure};
use super::handshake::{Greeted, Running};
use super::tap::Tap;
use super::web;
use crate::mcp::{Catalog, Reply, Revision};

/// Ending an HTTP session is a courtesy, not worth a long wait.
const FAREWELL: Duration = Duration::from_secs(1);
/// Waking from sleep can take longer than a server needs that answers within this time.
const QUICK: Duration = Duration::from_micros(200);

/// One time limit for a step that may take several requests.
#[derive(Clone, Copy)]
pub struct Deadline {
    pub limit: Duration,
    at: Instant,
}

pub struct Session {
    pub revision: Revision,
    /// Who the server is and what it can do; nothing is listed in it.
    pub identity: Catalog,
    pub startup: Duration,
    pub(super) link: Link,
    pub(super) subscription: Option<RequestHandle<RoleClient>>,
    service: Running,
    is_broken: bool,
    /// Whether the last reply came within [`QUICK`].
    is_quick: bool,
}

/// What a server did wrong beside its replies.
#[derive(Default)]
pub struct Remarks {
    pub warnings: Vec<String>,
    /// No fault for certain, so `--strict` leaves them alone.
    pub notes: Vec<String>,
    /// Where it showed the planted secret.
    pub leak: Option<String>,
}

impl Deadline {
    pub fn after(limit: Duration) -> Self {
        const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);
        Self { limit, at: Instant::now() + limit.min(LONGEST) }
    }

    pub(super) fn at_most(self, limit: Duration) -> Self {
        let sooner = Self::after(limit);
        if sooner.at < self.at { sooner } else { self }
    }

    pub(super) async fn within<T>(self, work: impl Future<Output = T>) -> Result<T, Cause> {
        tokio::time::timeout_at(self.at, work).await.map_err(|_| Cause::Timeout(self.limit))
    }

    /// What became of the request for `step`, once rmcp has stopped waiting for it.
    pub(super) fn reply(self, tap: &Tap, step: &str, timed_out: bool) -> Result<Reply, Failure> {
        let mut state = tap.lock();
        let (cause, evidence) = match state.settled.take() {
            Some(Ok(reply)) => return Ok(reply),
            Some(Err(cause)) => (cause, Vec::new()),
            None => {
                let framing = state.noise.suspicion().map(Cause::Framing);
                let otherwise =
                    if timed_out { Cause::Timeout(self.limit) } else { Cause::StreamCut };
                (state.closed.clone().or(framing).unwrap_or(otherwise), state.give_up())
            }
        };
        Err(Failure { step: step.to_owned(), evidence, ..cause.into() })
    }
}

impl Session {
    pub(super) fn new(link: Link, greeted: Greeted, startup: Duration) -> Self {
        let Greeted { service, revision, catalog } = greeted;
        Self {
            revision,
            identity: catalog,
            startup,
            link,
            subscription: None,
            service,
            is_broken: false,
            is_quick: false,
        }
    }

    /// Sends one request, once. A JSON-RPC error is a reply, not a failure.
    pub async fn request(
        &mut self,
        method: &str,
        params: Value,
        deadline: Deadline,
    ) -> Result<Reply, Failure> {
        let (mut timed_out, mut token) = (false, Value::Null);
        if let Some(mut handle) = self.send(method, params).await {
            token = serde_json::to_value(&handle.progress_token).unwrap_or_default();
            let sent = Instant::now();
            while self.is_quick && handle.rx.is_empty() && sent.elapsed() < QUICK {
                tokio::task::yield_now().await;
                // The server may need this very core.
                std::thread::yield_now();
            }
            timed_out = deadline.within(&mut handle.rx).await.is_err();
            if timed_out {
                let _ = tokio::time::timeout(
                    Duration::from_millis(100),
                    handle.cancel(Some("timed out".into())),
                )
                .await;
            }
        }
        match deadline.reply(&self.link.tap, method, timed_out) {
            Ok(mut reply) => {
                self.is_quick = reply.latency < QUICK;
                reply.notifications = self.link.tap.lock().take_notifications();
                reply.notifications.retain(|sent| {
                    sent.method != "notifications/progress"
                        || sent.params.is_null()
                        || sent.params["progressToken"] == token
                });
                Ok(reply)
            }
            Err(failure) => Err(self.complete(failure).await),
        }
    }

    pub(super) async fn send(
        &self,
        method: &str,
        mut params: Value,
    ) -> Option<RequestHandle<RoleClient>> {
        let mut options = PeerRequestOptions::default();
        let meta = params.as_object_mut().and_then(|params| params.shift_remove("_meta"));
        options.meta = meta.and_then(|meta| serde_json::from_value(meta).ok());
        let request = ClientRequest::CustomRequest(CustomRequest::new(
            method,
            Some(params).filter(Value::is_object),
        ));
        self.service.peer().send_request_with_option(request, options).await.ok()
    }

    /// A failure found in the replies to `step`.
    pub(super) async fn failure(&mut self, step: &str, cause: Cause) -> Failure {
        self.complete(Failure { step: step.to_owned(), ..cause.into() }).await
    }

    async fn complete(&mut self, mut failure: Failure) -> Failure {
        // The official TypeScript examples answer an unknown session with 400 and this code.
        let lost_session = failure.http().is_some_and(|refusal| refusal.status == 400)
            && failure.rpc_error().is_some_and(|error| error.code == -32000);
        self.is_broken |=
            failure.cause.ends_session() || lost_session || self.link.tap.lock().closed.is_some();
        failure.stderr = self.link.stderr().await;
        self.link.tap.lock().take_notifications();
        failure
    }

    /// Whether a failure has shown that no further request can succeed.
    pub fn is_broken(&self) -> bool {
        self.is_broken || self.link.tap.lock().closed.is_some()
    }

    /// The end of a server that left between two requests, which no request has reported yet.
    pub async fn unnoticed_failure(&mut self) -> Option<Failure> {
        let cause = self.link.tap.lock().closed.clone().filter(|_| !self.is_broken)?;
        Some(self.failure("the pause after its last reply", cause).await)
    }

    /// Whether the server has said, since the last call, that its tools changed.
    pub fn take_tools_changed(&self) -> bool {
        std::mem::take(&mut self.link.tap.lock().tools_changed)
    }

    /// Forgets what was logged and notified so far, and sets the headers and answers from here on.
    pub fn prepare(
        &mut self,
        headers: &[(String, Option<String>)],
        answers: Vec<Scripted>,
    ) -> Result<(), Failure> {
        if let Some(web) = &self.link.web {
            let convert = |(name, value): &(String, Option<String>)| {
                let (name, converted) = web::header(name, value.as_deref().unwrap_or_default())?;
                Ok((name, value.is_some().then_some(converted)))
            };
            web.set_overrides(headers.iter().map(convert).collect::<Result<_, Cause>>()?);
        }
        self.link.process.iter().for_each(|process| process.stderr.clear());
        let mut state = self.link.tap.lock();
        state.take_notifications();
        state.script = Script::default();
        state.script.remaining = answers.into();
        Ok(())
    }

    /// Undoes [`Self::prepare`], and tells how the server's questions differed from the answers.
    pub fn conclude(&mut self) -> Vec<String> {
        self.link.web.iter().for_each(|web| web.set_overrides(Vec::new()));
        std::mem::take(&mut self.link.tap.lock().script).into_faults()
    }

    pub async fn stderr(&self) -> Vec<String> {
        self.link.stderr().await
    }

    /// Where the planted secret was shown since the last call.
    pub fn take_leak(&self) -> Option<String> {
        self.link.tap.lock().leak.take()
    }

    pub fn take_remarks(&self) -> Remarks {
        Remarks::taken_from(&self.link.tap)
    }

    /// Ends the session and the server, and gives the remarks that were not yet taken.
    pub async fn close(&mut self) -> Remarks {
        if self.link.web.is_some() {
            let _ = tokio::time::timeout(FAREWELL, self.service.close()).await;
        }
        let left = self.link.stop(!self.is_broken).await;
        // Some servers leave like this whenever their stdin ends, so it may be no crash.
        let crash = left.filter(|status| !status.success()).map(ending);
        let notes = crash.map(|ended| format!("the server {ended} after its last reply"));
        Remarks { notes: Vec::from_iter(notes), ..self.take_remarks() }
    }
}

impl Remarks {
    pub fn absorb(&mut self, later: Self) {
        let is_new = |warning: &String| !self.warnings.contains(warning);
        self.warnings.extend(later.warnings.into_iter().filter(is_new).collect::<Vec<_>>());
        self.notes.extend(later.notes);
        self.leak = self.leak.take().or(later.leak);
    }

    fn taken_from(tap: &Tap) -> Self {
        let mut state = tap.lock();
        let mut warnings = state.take_warnings();
        warnings.extend(state.noise.take_summary());
        Self { warnings, notes: Vec::new(), leak: state.leak.take() }
    }
}
