use crate::outcome::Outcome;

pub fn render(_outcome: &Outcome) -> String {
    String::new()
}
