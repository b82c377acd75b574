// Writes npm tarballs: the launcher, and one package for each binary given.
//   node packaging/npm/pack.cjs OUT_DIR linux-x64=PATH [darwin-arm64=PATH]...
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

const NAME = "@mcpcanary/cli";
const PLATFORMS = ["linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64", "win32-x64"];

const root = path.join(__dirname, "..", "..");
const [out, ...binaries] = process.argv.slice(2);
const metadata = execFileSync("cargo", ["metadata", "--no-deps", "--format-version=1"], { cwd: root });
const { version, description, license, keywords } = JSON.parse(metadata).packages[0];

function pack(manifest, programs) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "mcpcanary-npm-"));
  const whole = { version, description, license, ...manifest };
  fs.writeFileSync(path.join(folder, "package.json"), JSON.stringify(whole, null, 2));
  for (const text of ["LICENSE", "README.md"]) {
    fs.copyFileSync(path.join(root, text), path.join(folder, text));
  }
  for (const [name, source] of Object.entries(programs)) {
    fs.copyFileSync(source, path.join(folder, name));
    fs.chmodSync(path.join(folder, name), 0o755);
  }
  const args = ["pack", "--silent", "--pack-destination", path.resolve(out)];
  execFileSync("npm", args, { cwd: folder, stdio: "inherit" });
  fs.rmSync(folder, { recursive: true });
}

if (binaries.length === 0) throw new Error("usage: pack.cjs OUT_DIR PLATFORM=BINARY...");
fs.mkdirSync(out, { recursive: true });
for (const binary of binaries) {
  const [platform, source] = binary.split(/=(.*)/);
  if (!PLATFORMS.includes(platform)) throw new Error(`${platform} is none of ${PLATFORMS}`);
  const [system, cpu] = platform.split("-");
  const libc = system === "linux" ? ["glibc"] : undefined;
  pack(
    { name: `${NAME}-${platform}`, os: [system], cpu: [cpu], libc, preferUnplugged: true },
    { [system === "win32" ? "mcpcanary.exe" : "mcpcanary"]: source },
  );
}
pack(
  {
    name: NAME,
    keywords,
    bin: { mcpcanary: "launcher.cjs" },
    engines: { node: ">=18" },
    optionalDependencies: Object.fromEntries(PLATFORMS.map((each) => [`${NAME}-${each}`, version])),
  },
  { "launcher.cjs": path.join(__dirname, "launcher.cjs") },
);
