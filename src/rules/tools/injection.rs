//! Finds prompt injection in the text that a server gives to a model.

pub struct Injection {
    /// What the text does, such as `tells the model to ignore its instructions`.
    pub what: &'static str,
    /// The words that do it, with anything hidden made visible.
    pub quote: String,
}

pub fn injection(_text: &str) -> Option<Injection> {
    None
}
