#!/usr/bin/env node
// Starts the binary that npm installed for this platform, and ends as it ends.
const { spawn } = require("node:child_process");
const { name } = require("./package.json");

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];
const windows = process.platform === "win32";
const platformPackage = `${name}-${process.platform}-${process.arch}`;

function fail(message) {
  console.error(`error: ${message}`);
  process.exit(2);
}

function locate() {
  try {
    return require.resolve(`${platformPackage}/mcpcanary${windows ? ".exe" : ""}`);
  } catch {
    fail(
      `${platformPackage} is not installed. Install ${name} without --omit=optional; ` +
        "where there is no such package, build mcpcanary with cargo.",
    );
  }
}

const child = spawn(locate(), process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(`cannot start ${platformPackage}: ${error.message}`));
// On Windows the console tells the child itself, and kill() would cut its clean-up short.
for (const signal of SIGNALS) process.on(signal, () => windows || child.kill(signal));
child.on("exit", (code, signal) => {
  if (!signal) process.exit(code);
  process.exitCode = 128 + require("node:os").constants.signals[signal];
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
});
