//! Just enough HTTP/1.1 for the minimal server and client.

use std::io::{self, BufRead};

/// Reads one request or response into `body`, and returns its first line; `None` at the end.
pub fn read_http(reader: &mut impl BufRead, body: &mut String) -> io::Result<Option<String>> {
    let (mut first, mut line, mut length) = (String::new(), String::new(), 0);
    if reader.read_line(&mut first)? == 0 {
        return Ok(None);
    }
    while reader.read_line(&mut line)? > 2 {
        line.make_ascii_lowercase();
        if let Some(value) = line.strip_prefix("content-length:") {
            length = value.trim().parse().map_err(io::Error::other)?;
        }
        line.clear();
    }
    body.clear();
    io::Read::read_to_string(&mut io::Read::take(reader, length), body)?;
    Ok(Some(first))
}
