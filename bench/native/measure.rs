//! `measure COMMAND...` runs it, then prints its nanoseconds and peak KiB on stderr (Linux).
//!
//! A child's peak counts the memory of the process that forked it, so Python cannot measure this.

use std::ffi::{c_int, c_long};
use std::process::{Command, ExitCode};
use std::time::Instant;

const RUSAGE_CHILDREN: c_int = -1;
/// `struct rusage` is two timevals and fourteen longs, of which `ru_maxrss` is the first.
const MAXRSS: usize = 4;

unsafe extern "C" {
    fn getrusage(who: c_int, usage: *mut [c_long; 18]) -> c_int;
}

fn main() -> std::io::Result<ExitCode> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let began = Instant::now();
    let status = Command::new(&args[0]).args(&args[1..]).status()?;
    let elapsed = began.elapsed();
    let mut usage = [0; 18];
    // SAFETY: `usage` has the size and alignment of `struct rusage`.
    assert_eq!(unsafe { getrusage(RUSAGE_CHILDREN, &mut usage) }, 0);
    eprintln!("\n{} {}", elapsed.as_nanos(), usage[MAXRSS]);
    Ok(ExitCode::from(status.code().unwrap_or(255) as u8))
}
