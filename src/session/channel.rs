//! rmcp's side of stdio and HTTP+SSE: two channels, with a task of ours at each far end.

use std::convert::Infallible;
use std::sync::Arc;

use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, RequestId, ServerJsonRpcMessage};
use serde_json::Value;
use tokio::sync::{Mutex, mpsc};

use super::stand_in;
use super::tap::Tap;

/// Holds back a server that asks faster than it reads our answers.
const QUEUED_MESSAGES: usize = 1024;

/// It can be cloned, so that a second handshake can use the process of a refused first one.
#[derive(Clone)]
pub struct Channel {
    tap: Tap,
    pub outgoing: mpsc::Sender<Outgoing>,
    incoming: Arc<Mutex<mpsc::Receiver<Value>>>,
}

pub struct Outgoing {
    pub bytes: Vec<u8>,
    /// The id, if this is a request.
    pub id: Option<i64>,
}

/// What a transport reads from, and where it puts stand-ins.
pub struct Ends {
    pub outgoing: mpsc::Receiver<Outgoing>,
    pub incoming: mpsc::Sender<Value>,
}

impl Channel {
    pub fn new(tap: &Tap) -> (Self, Ends) {
        let (to_server, outgoing) = mpsc::channel(QUEUED_MESSAGES);
        let (incoming, from_server) = mpsc::channel(QUEUED_MESSAGES);
        let channel = Self {
            tap: tap.clone(),
            outgoing: to_server,
            incoming: Arc::new(Mutex::new(from_server)),
        };
        (channel, Ends { outgoing, incoming })
    }
}

impl Outgoing {
    /// Serialises a message of rmcp's and passes it through the tap.
    pub fn through(tap: &Tap, message: &ClientJsonRpcMessage) -> Self {
        let bytes = serde_json::to_vec(message).unwrap_or_default();
        let request = match message {
            JsonRpcMessage::Request(request) => match request.id {
                RequestId::Number(id) => Some((id, request.request.method())),
                RequestId::String(_) => None,
            },
            _ => None,
        };
        tap.outgoing(&bytes, request);
        Self { bytes, id: request.map(|(id, _)| id) }
    }
}

impl rmcp::transport::Transport<RoleClient> for Channel {
    type Error = Infallible;

    /// A server that has gone or stopped reading shows as a closed channel or a timeout.
    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Infallible>> + Send + 'static {
        let _ = self.outgoing.try_send(Outgoing::through(&self.tap, &message));
        std::future::ready(Ok(()))
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        let mut incoming = self.incoming.lock().await;
        loop {
            if let Some(message) = stand_in::typed(incoming.recv().await?) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}
