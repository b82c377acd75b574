fn main() -> std::process::ExitCode {
    mcpcanary::main()
}
