//! The stdio transport.

use std::time::Duration;

use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::channel::{Channel, Outgoing};
use super::failure::Cause;
use super::lines::Lines;
use super::process::{Exit, Process};
use super::tap::Tap;

/// A child of the server may hold the pipe open for ever, so the last bytes get only this long.
const DRAIN_AFTER_EXIT: Duration = Duration::from_millis(100);
const EXIT_AFTER_CLOSE: Duration = Duration::from_secs(1);

/// Dropping `writing` closes the server's stdin.
pub fn attach(process: &mut Process, tap: &Tap, writing: &mut JoinSet<()>) -> Channel {
    let (channel, ends) = Channel::new(tap);
    if let Some((stdin, stdout)) = process.pipes.take() {
        writing.spawn(write(stdin, ends.outgoing));
        process.readers.spawn(read(stdout, process.exit.clone(), tap.clone(), ends.incoming));
    }
    channel
}

async fn write(mut stdin: ChildStdin, mut outgoing: mpsc::Receiver<Outgoing>) {
    while let Some(Outgoing { mut bytes, .. }) = outgoing.recv().await {
        bytes.push(b'\n');
        if stdin.write_all(&bytes).await.is_err() {
            return;
        }
    }
}

async fn read(stdout: ChildStdout, mut exit: Exit, tap: Tap, incoming: mpsc::Sender<Value>) {
    let mut pumping = std::pin::pin!(pump(stdout, &tap, &incoming));
    let cause = tokio::select! {
        biased;
        pumped = &mut pumping => match pumped {
            Err(cause) => cause,
            Ok(()) => timeout(EXIT_AFTER_CLOSE, exit.wait()).await.map_or(Cause::StdoutClosed, Cause::Exited),
        },
        status = exit.wait() => {
            let _ = timeout(DRAIN_AFTER_EXIT, pumping).await;
            Cause::Exited(status)
        }
    };
    tap.lock().closed = Some(cause);
}

async fn pump(
    mut stdout: ChildStdout,
    tap: &Tap,
    incoming: &mpsc::Sender<Value>,
) -> Result<(), Cause> {
    let mut lines = Lines::default();
    let mut chunk = Vec::with_capacity(64 << 10);
    while let Ok(1..) = stdout.read_buf(&mut chunk).await {
        for stand_in in lines.feed(tap, &chunk)? {
            let _ = incoming.send(stand_in).await;
        }
        // A flood must not keep deadlines and signals waiting.
        if chunk.len() > 4096 {
            tokio::task::yield_now().await;
        }
        chunk.clear();
    }
    Ok(())
}
