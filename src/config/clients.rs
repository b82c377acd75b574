//! The table of clients. A new client is a new row; `docs/clients.md` gives the sources.

use super::client::Base::{AppData, DotConfig, Home, StorePackage, System, Variable};
use super::client::Kind::{Http, Sse, Stdio, WebSocket};
use super::client::Takes::{No, Unsure, Yes};
use super::client::{BareUrl, Client, Inherits, OtherType, StartsIn, Syntax};
use super::variables::Form;

const STRICT_JSON: Syntax = Syntax::Json { comments: No, trailing_commas: No };
const JSONC: Syntax = Syntax::Json { comments: Yes, trailing_commas: Yes };

/// What most clients do, and what is assumed where nothing is known.
const COMMON: Client = Client {
    id: "",
    name: "",
    project_files: &[],
    user_files: &[],
    known_as: &[],
    unread_files: &[],
    syntax: Syntax::Json { comments: Unsure, trailing_commas: Unsure },
    byte_order_mark: Unsure,
    root_key: "mcpServers",
    takes_no_wrapper: false,
    general_settings: false,
    refuses_whole_file: false,
    types: &[("stdio", Stdio), ("http", Http), ("sse", Sse)],
    other_type: OtherType::Ignored,
    type_required: false,
    bare_url: BareUrl::Http,
    url_keys: &["url"],
    env_key: "env",
    headers_key: "headers",
    command_is_list: false,
    loose_env: false,
    other_keys: &[],
    longest_timeout_seconds: None,
    reserved_names: &[],
    plain_names_only: false,
    variables: &[],
    unset_is_empty: false,
    uses_shell: false,
    inherits: Inherits::Everything,
    starts_in: StartsIn::Unknown,
    confirmed: false,
};

/// The reader of a file that neither its path nor its shape gives away.
pub const UNKNOWN: Client = Client {
    name: "the client",
    url_keys: &["url", "serverUrl", "httpUrl"],
    other_keys: &["cwd", "disabled", "envFile"],
    variables: Form::ALL,
    ..COMMON
};

pub const CLAUDE_CODE: Client = Client {
    id: "claude-code",
    name: "Claude Code",
    project_files: &[".mcp.json"],
    user_files: &[
        (Home, ".claude.json"),
        (
            System([
                "/etc/claude-code",
                "/Library/Application Support/ClaudeCode",
                r"C:\Program Files\ClaudeCode",
            ]),
            "managed-mcp.json",
        ),
    ],
    known_as: &[".claude.json", "managed-mcp.json"],
    unread_files: &[
        ".claude/settings.json",
        ".claude/settings.local.json",
        ".claude/mcp.json",
        ".claude/.mcp.json",
    ],
    syntax: STRICT_JSON,
    byte_order_mark: Yes,
    types: &[
        ("stdio", Stdio),
        ("http", Http),
        ("streamable-http", Http),
        ("sse", Sse),
        ("ws", WebSocket),
    ],
    other_type: OtherType::Refused,
    bare_url: BareUrl::Refused,
    other_keys: &["headersHelper", "oauth", "timeout", "alwaysLoad"],
    reserved_names: &[
        "workspace",
        "claude-in-chrome",
        "computer-use",
        "Claude Preview",
        "Claude Browser",
    ],
    variables: &[Form::Braced, Form::WithDefault],
    starts_in: StartsIn::Project,
    confirmed: true,
    ..COMMON
};

/// A `.mcp.json` beside `.claude-plugin/`, or the `mcpServers` of a `plugin.json`.
pub const CLAUDE_PLUGIN: Client = Client {
    name: "a Claude Code plugin",
    project_files: &[".claude-plugin/plugin.json"],
    user_files: &[],
    known_as: &[],
    unread_files: &[],
    takes_no_wrapper: true,
    reserved_names: &[],
    variables: &[Form::Braced, Form::WithDefault, Form::Plugin],
    starts_in: StartsIn::UsersFolder,
    ..CLAUDE_CODE
};

pub const CLAUDE_DESKTOP: Client = Client {
    id: "claude-desktop",
    name: "Claude Desktop",
    user_files: &[
        (AppData, "Claude/claude_desktop_config.json"),
        (StorePackage("Claude_"), "Claude/claude_desktop_config.json"),
    ],
    known_as: &["claude_desktop_config.json"],
    syntax: STRICT_JSON,
    url_keys: &[],
    inherits: Inherits::Basics,
    starts_in: StartsIn::Root,
    ..COMMON
};

const CURSOR: Client = Client {
    id: "cursor",
    name: "Cursor",
    project_files: &[".cursor/mcp.json"],
    user_files: &[(Home, ".cursor/mcp.json")],
    other_keys: &["envFile", "auth"],
    variables: &[Form::Env, Form::Editor],
    ..COMMON
};

pub const VS_CODE: Client = Client {
    id: "vscode",
    name: "VS Code",
    project_files: &[".vscode/mcp.json"],
    user_files: &[(AppData, "Code/User/mcp.json"), (AppData, "Code - Insiders/User/mcp.json")],
    syntax: JSONC,
    byte_order_mark: Yes,
    root_key: "servers",
    other_type: OtherType::Doubtful,
    loose_env: true,
    other_keys: &[
        "cwd",
        "envFile",
        "oauth",
        "dev",
        "sandboxEnabled",
        "sandbox",
        "gallery",
        "version",
    ],
    variables: &[Form::Env, Form::Input, Form::Editor, Form::EditorState, Form::Tilde],
    starts_in: StartsIn::Project,
    confirmed: true,
    ..COMMON
};

const WINDSURF: Client = Client {
    id: "windsurf",
    name: "Windsurf",
    user_files: &[(Home, ".codeium/windsurf/mcp_config.json"), (Home, ".codeium/mcp_config.json")],
    known_as: &["windsurf/mcp_config.json"],
    url_keys: &["serverUrl", "url"],
    other_keys: &["disabled", "disabledTools"],
    variables: &[Form::Env],
    ..COMMON
};

pub const CODEX: Client = Client {
    id: "codex",
    name: "Codex",
    project_files: &[".codex/config.toml"],
    user_files: &[(Variable("CODEX_HOME", ".codex"), "config.toml")],
    syntax: Syntax::Toml,
    byte_order_mark: Yes,
    root_key: "mcp_servers",
    general_settings: true,
    refuses_whole_file: true,
    types: &[("stdio", Stdio), ("http", Http)],
    headers_key: "http_headers",
    other_keys: &[
        "env_vars",
        "cwd",
        "bearer_token_env_var",
        "env_http_headers",
        "enabled",
        "required",
        "startup_timeout_sec",
        "startup_timeout_ms",
        "tool_timeout_sec",
        "enabled_tools",
        "disabled_tools",
        "scopes",
        "oauth",
        "oauth_resource",
        "tools",
    ],
    plain_names_only: true,
    inherits: Inherits::Basics,
    starts_in: StartsIn::Project,
    confirmed: true,
    ..COMMON
};

const GEMINI_CLI: Client = Client {
    id: "gemini-cli",
    name: "Gemini CLI",
    project_files: &[".gemini/settings.json"],
    user_files: &[
        (Home, ".gemini/settings.json"),
        (
            System([
                "/etc/gemini-cli",
                "/Library/Application Support/GeminiCli",
                r"C:\ProgramData\gemini-cli",
            ]),
            "settings.json",
        ),
    ],
    known_as: &["gemini-cli/settings.json", "GeminiCli/settings.json"],
    syntax: Syntax::Json { comments: Yes, trailing_commas: No },
    byte_order_mark: No,
    general_settings: true,
    other_type: OtherType::Doubtful,
    url_keys: &["url", "httpUrl"],
    other_keys: &[
        "cwd",
        "oauth",
        "timeout",
        "trust",
        "includeTools",
        "excludeTools",
        "authProviderType",
        "targetAudience",
        "targetServiceAccount",
    ],
    variables: &[Form::Braced, Form::WithDefault, Form::Bare, Form::Percent],
    unset_is_empty: true,
    inherits: Inherits::AllButSecrets,
    starts_in: StartsIn::Project,
    confirmed: true,
    ..COMMON
};

pub const ZED: Client = Client {
    id: "zed",
    name: "Zed",
    project_files: &[".zed/settings.json"],
    user_files: &[(DotConfig, "zed/settings.json"), (AppData, "Zed/settings.json")],
    syntax: JSONC,
    root_key: "context_servers",
    general_settings: true,
    other_keys: &["enabled", "timeout", "remote", "settings", "source"],
    longest_timeout_seconds: Some(3600),
    uses_shell: true,
    ..COMMON
};

const CLINE: Client = Client {
    id: "cline",
    name: "Cline",
    user_files: &[
        (
            AppData,
            "Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
        ),
        (Home, ".cline/data/settings/cline_mcp_settings.json"),
    ],
    known_as: &["cline_mcp_settings.json"],
    types: &[("stdio", Stdio), ("streamableHttp", Http), ("http", Http), ("sse", Sse)],
    other_type: OtherType::Refused,
    bare_url: BareUrl::Sse,
    other_keys: &["cwd", "disabled", "autoApprove", "timeout", "transportType"],
    longest_timeout_seconds: Some(3600),
    variables: &[Form::Env],
    confirmed: true,
    ..COMMON
};

const ROO_CODE: Client = Client {
    id: "roo-code",
    name: "Roo Code",
    project_files: &[".roo/mcp.json"],
    user_files: &[(
        AppData,
        "Code/User/globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json",
    )],
    known_as: &["mcp_settings.json"],
    syntax: STRICT_JSON,
    types: &[("stdio", Stdio), ("streamable-http", Http), ("sse", Sse)],
    other_type: OtherType::Refused,
    bare_url: BareUrl::Refused,
    other_keys: &["cwd", "disabled", "alwaysAllow", "disabledTools", "watchPaths", "timeout"],
    longest_timeout_seconds: Some(3600),
    variables: &[Form::Env, Form::Editor],
    inherits: Inherits::Basics,
    starts_in: StartsIn::Project,
    confirmed: true,
    ..COMMON
};

pub const OPENCODE: Client = Client {
    id: "opencode",
    name: "OpenCode",
    project_files: &[
        "opencode.json",
        "opencode.jsonc",
        ".opencode/opencode.json",
        ".opencode/opencode.jsonc",
    ],
    user_files: &[(DotConfig, "opencode/opencode.json"), (DotConfig, "opencode/opencode.jsonc")],
    syntax: JSONC,
    byte_order_mark: Yes,
    root_key: "mcp",
    general_settings: true,
    refuses_whole_file: true,
    types: &[("local", Stdio), ("remote", Http)],
    other_type: OtherType::Refused,
    type_required: true,
    bare_url: BareUrl::Refused,
    env_key: "environment",
    command_is_list: true,
    other_keys: &["cwd", "enabled", "disabled", "timeout", "oauth"],
    variables: &[Form::NoDollar],
    starts_in: StartsIn::Project,
    confirmed: true,
    ..COMMON
};

const KIRO: Client = Client {
    id: "kiro",
    name: "Kiro",
    project_files: &[".kiro/settings/mcp.json"],
    user_files: &[(Home, ".kiro/settings/mcp.json")],
    other_keys: &["oauth", "disabled", "autoApprove", "disabledTools"],
    variables: &[Form::Braced],
    ..COMMON
};

pub const COPILOT_CLI: Client = Client {
    id: "copilot-cli",
    name: "Copilot CLI",
    project_files: &[".github/mcp.json"],
    user_files: &[(Home, ".copilot/mcp-config.json")],
    syntax: STRICT_JSON,
    byte_order_mark: No,
    takes_no_wrapper: true,
    types: &[
        ("stdio", Stdio),
        ("local", Stdio),
        ("http", Http),
        ("streamable-http", Http),
        ("sse", Sse),
    ],
    other_type: OtherType::Refused,
    other_keys: &["cwd", "tools", "disabled", "timeout"],
    variables: &[Form::Braced, Form::WithDefault, Form::Bare],
    starts_in: StartsIn::Project,
    confirmed: true,
    ..COMMON
};

/// VS Code as it reads a `.mcp.json` at the root of a project.
pub const VS_CODE_SHARED: Client =
    Client { root_key: "mcpServers", variables: &[Form::Braced, Form::WithDefault], ..VS_CODE };

pub const CLIENTS: &[&Client] = &[
    &CLAUDE_CODE,
    &CLAUDE_PLUGIN,
    &CLAUDE_DESKTOP,
    &CURSOR,
    &VS_CODE,
    &WINDSURF,
    &CODEX,
    &GEMINI_CLI,
    &ZED,
    &CLINE,
    &ROO_CODE,
    &OPENCODE,
    &KIRO,
    &COPILOT_CLI,
];
