//! Keeping secrets and control characters out of everything that we show or store.

pub mod detect;
mod mask;
mod neutral;

pub use mask::{
    MASK, excerpt, excerpt_line, mask, mask_json, remember, remember_arguments, remember_header,
    remember_url, remember_variable, secret_spans,
};
pub use neutral::{inert, inert_json};
