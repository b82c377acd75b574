//! Splits a server's stdout into lines, holding no more than one message.

use super::failure::Cause;
use super::limits;
use super::tap::{Origin, Tap};
use serde_json::Value;

#[derive(Default)]
pub struct Lines {
    unfinished: Vec<u8>,
}

impl Lines {
    /// Passes each line that `chunk` completes through the tap, and gives the stand-ins for rmcp.
    pub fn feed(&mut self, tap: &Tap, mut chunk: &[u8]) -> Result<Vec<Value>, Cause> {
        let mut stand_ins = Vec::new();
        while let Some(end) = memchr::memchr(b'\n', chunk) {
            if self.unfinished.is_empty() {
                stand_ins.extend(tap.incoming(&chunk[..end], Origin::Stdout));
            } else {
                self.hold(&chunk[..end])?;
                stand_ins
                    .extend(tap.incoming(&std::mem::take(&mut self.unfinished), Origin::Stdout));
            }
            chunk = &chunk[end + 1..];
        }
        self.hold(chunk)?;
        tap.lock().noise.note_unfinished(&self.unfinished);
        Ok(stand_ins)
    }

    fn hold(&mut self, bytes: &[u8]) -> Result<(), Cause> {
        if self.unfinished.len() + bytes.len() > limits::MESSAGE_BYTES {
            return Err(Cause::TooLarge);
        }
        self.unfinished.extend_from_slice(bytes);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::session::Options;

    const PIECES: &[&str] = &[
        "{",
        "}",
        "[",
        "]",
        ",",
        ":",
        "\"",
        "\\",
        "\n",
        "\r\n",
        "\u{feff}",
        "é",
        "null",
        "NaN",
        "1e999",
        "\"jsonrpc\":\"2.0\"",
        "\"id\":1",
        "\"id\":\"1\"",
        "\"id\":null",
        "\"result\":",
        "\"error\":",
        "{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":",
        "{\"jsonrpc\":\"2.0\",\"id\":7,\"method\":",
        "\"elicitation/create\"",
        "\"params\":",
        "{\"code\":1,\"message\":\"m\"}",
        "{\"a\":\"\\ud83d",
        "\\ude00",
        "\"}}\n",
        "Content-Length: 3",
        "{\"tools\":[7,{}]}",
        "://u:p@",
        "{\n",
    ];

    fn noise() -> impl Strategy<Value = Vec<u8>> {
        let piece = prop_oneof![
            9 => prop::sample::select(PIECES).prop_map(|piece| piece.as_bytes().to_vec()),
            1 => prop::collection::vec(any::<u8>(), 0..6),
        ];
        prop::collection::vec(piece, 0..30).prop_map(|pieces| pieces.concat())
    }

    proptest! {
        #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn no_bytes_stop_the_reader_from_finding_the_next_reply(bytes in noise(), chunk in 1..40_usize) {
            let (tap, mut lines) = (Tap::new(&Options::default()), Lines::default());
            tap.outgoing(b"", Some((1, "tools/list")));
            for piece in bytes.chunks(chunk) {
                lines.feed(&tap, piece).unwrap();
            }
            tap.lock().give_up();
            tap.outgoing(b"", Some((2, "ping")));
            lines.feed(&tap, b"\n").unwrap();
            tap.outgoing(b"", Some((3, "ping")));
            for piece in b"{\"jsonrpc\":\"2.0\",\"id\":3,\"result\":{}}\n".chunks(chunk) {
                lines.feed(&tap, piece).unwrap();
            }
            prop_assert!(matches!(tap.lock().settled.take(), Some(Ok(_))));
        }
    }
}
