//! Rules about reaching a server. `lint` raises them while it probes.

use crate::finding::Severity;
use crate::rules::{Check, Example, Rule};

pub const RULES: &[Rule] = &[NOTHING_TO_PROBE, SERVER_DID_NOT_START];

pub const STARTS: Example = Example::new(
    ".mcp.json",
    r#"{"mcpServers": {"demo": {"command": "python3", "args": ["demo.py"]}}}"#,
)
.flags(&["--probe"]);

pub const NOTHING_TO_PROBE: Rule = Rule {
    id: "D000",
    name: "nothing-to-probe",
    severity: Severity::Info,
    what: "`--probe` found no server to start, or skipped one that needs a prompt or a sign-in.",
    why: "The tools of a server that was not reached have not been checked.",
    source: super::NPM_RULE,
    fires: Example::new(".mcp.json", r#"{"mcpServers": {}}"#).flags(&["--probe"]),
    passes: STARTS,
    check: Check::Raised,
};

pub const SERVER_DID_NOT_START: Rule = Rule {
    id: "D009",
    name: "server-did-not-start",
    severity: Severity::Error,
    what: "A server did not start or did not list its tools.",
    why: "A client that starts it the same way gets no tools. A remote server that cannot be \
          reached is a warning, because the fault may lie in the network.",
    source: super::NPM_RULE,
    fires: Example::new(
        ".mcp.json",
        r#"{"mcpServers": {"demo": {"command": "pyhton3", "args": ["demo.py"]}}}"#,
    )
    .flags(&["--probe"]),
    passes: STARTS,
    check: Check::Raised,
};
