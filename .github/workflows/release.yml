# A tag such as v0.3.0 makes a draft release. Started by hand, this only builds the artifacts.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu, platform: linux-x64 }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, platform: linux-arm64 }
          - { os: macos-latest, target: x86_64-apple-darwin, platform: darwin-x64 }
          - { os: macos-latest, target: aarch64-apple-darwin, platform: darwin-arm64 }
          - { os: windows-latest, target: x86_64-pc-windows-msvc, platform: win32-x64 }
    runs-on: ${{ matrix.os }}
    env:
      TARGET: ${{ matrix.target }}
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check that the tag is the crate's version
        if: github.ref_type == 'tag'
        run: grep -qF "version = \"${GITHUB_REF_NAME#v}\"" <(head -n 5 Cargo.toml)
      # One build serves the wheel, the archive and npm. On Linux it links to an old glibc.
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --release --out wheels
      - name: Make the archive
        run: |
          mkdir -p dist "binaries/$PLATFORM" "mcpcanary-$TARGET"
          cp wheels/*.whl dist/
          program=mcpcanary
          if [ "$RUNNER_OS" = Windows ]; then program=mcpcanary.exe; fi
          cp "target/$TARGET/release/$program" "binaries/$PLATFORM/"
          cp "binaries/$PLATFORM/$program" LICENSE README.md "mcpcanary-$TARGET/"
          if [ "$RUNNER_OS" = Windows ]; then
            7z a "dist/mcpcanary-$TARGET.zip" "mcpcanary-$TARGET"
          else
            tar -czf "dist/mcpcanary-$TARGET.tar.gz" "mcpcanary-$TARGET"
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: build-${{ matrix.platform }}
          path: |
            dist
            binaries

  assemble:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          pattern: build-*
          merge-multiple: true
      - name: Make the npm packages and the checksums
        run: |
          binaries=()
          for file in binaries/*/*; do binaries+=("$(basename "$(dirname "$file")")=$file"); done
          node packaging/npm/pack.cjs dist "${binaries[@]}"
          cd dist
          sha256sum -- * >../SHA256SUMS
          mv ../SHA256SUMS .
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: dist
      - name: Draft the release
        if: github.ref_type == 'tag'
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --generate-notes
