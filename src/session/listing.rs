//! Reading every page of a listing, and checking the shape of what it lists.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::{Value, json};

use super::failure::{Cause, Failure};
use super::limits;
use super::request::{Deadline, Session};
use crate::mcp::{Answer, Listing};
use crate::secrets::excerpt;
use crate::wording::count;

const FAULTS_SHOWN: usize = 10;

#[derive(Default)]
pub struct Listed {
    pub items: Vec<Value>,
    /// Items that clients refuse, a sentence for each.
    pub faults: Vec<String>,
    pub latency: Duration,
}

impl Session {
    pub async fn list(&mut self, listing: Listing, deadline: Deadline) -> Result<Listed, Failure> {
        let mut listed = Listed::default();
        let mut cursors = HashSet::new();
        let mut params = Value::Null;
        let before = self.link.tap.lock().received_bytes;
        let cause = loop {
            let reply =
                self.request(listing.method(), params, deadline).await.map_err(|mut failure| {
                    let pages = count(cursors.len(), "page");
                    failure.evidence.extend(
                        (!cursors.is_empty()).then(|| {
                            format!("{pages} had arrived, each with a cursor for another")
                        }),
                    );
                    failure
                })?;
            listed.latency += reply.latency;
            let mut page = match reply.answer {
                Answer::Result(page) => page,
                Answer::Error(error) => break Cause::Refused(error),
            };
            let Value::Array(items) = page[listing.field()].take() else {
                break Cause::Malformed(format!("has no `{}` array", listing.field()));
            };
            listed.items.extend(items);
            let cursor = match page.get("nextCursor") {
                Some(Value::String(cursor)) => cursor,
                Some(other) if !other.is_null() => {
                    break Cause::Malformed("has a nextCursor that is no string".into());
                }
                end => {
                    if end.is_some() {
                        self.warn(format!(
                            "{} has a null nextCursor, which some clients refuse; leave it out",
                            listing.method()
                        ));
                    }
                    return Ok(self.checked(listing, listed));
                }
            };
            if !cursors.insert(cursor.clone()) {
                break Cause::CursorLoop(format!("{:?}", excerpt(cursor, 80)));
            } else if cursors.len() >= limits::PAGES {
                break Cause::TooManyPages;
            } else if self.link.tap.lock().received_bytes - before > limits::LISTING_BYTES {
                break Cause::Malformed(format!(
                    "goes on, cursor after cursor, past the limit of {} MB",
                    limits::LISTING_BYTES >> 20
                ));
            }
            params = json!({ "cursor": cursor });
        };
        Err(self.failure(listing.method(), cause).await)
    }

    fn warn(&self, warning: String) {
        self.link.tap.lock().warn(warning);
    }

    fn checked(&self, listing: Listing, mut listed: Listed) -> Listed {
        let mut seen = HashSet::new();
        let mut unshown = 0;
        for (index, item) in listed.items.iter().enumerate() {
            let id = listing.id(item);
            let name = || match id {
                "" => format!("{} number {}", listing.noun(), index + 1),
                _ => format!("{} `{}`", listing.noun(), excerpt(id, 100)),
            };
            match shape_fault(listing, item) {
                Some(_) if listed.faults.len() >= FAULTS_SHOWN => unshown += 1,
                Some(fault) => listed.faults.push(format!("{} {fault}", name())),
                None if !seen.insert(id) => {
                    self.warn(format!("{} is listed more than once; clients keep only one", name()))
                }
                None => {}
            }
        }
        listed.faults.extend((unshown > 0).then(|| format!("{unshown} more are malformed")));
        listed
    }
}

fn shape_fault(listing: Listing, item: &Value) -> Option<String> {
    if let Some(field) =
        [listing.identifier(), "name"].into_iter().find(|field| !item[field].is_string())
    {
        return Some(format!("has no `{field}` string"));
    }
    if let Some(description) =
        item.get("description").filter(|description| !description.is_string())
    {
        return Some(format!(
            "has the description {}, which is no string",
            excerpt(&description.to_string(), 40)
        ));
    }
    match (listing, item.get("inputSchema")) {
        (Listing::Tools, None) => Some("has no inputSchema".into()),
        (Listing::Tools, Some(schema)) if schema["type"] != "object" => {
            Some("has an inputSchema that is not of \"type\": \"object\"".into())
        }
        _ => None,
    }
}
