//! Tests against published servers and tools, which `.ci/install-servers` installs.

#![allow(clippy::unwrap_used)]

mod html;
mod packs;
#[path = "../cli/support.rs"]
mod support;
