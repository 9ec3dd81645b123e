name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write

jobs:
  release:
    # An older glibc than most users have. V8 workers run only on Linux.
    runs-on: ubuntu-22.04
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      - run: scripts/check-install.sh
      # The v8 crate downloads its own prebuilt library here, so test on that very build.
      - run: cargo test --locked --workspace --features v8
        env:
          HOLDLINE_TEST_RUNTIME: v8
      - run: cargo build --locked --release --features v8
      - run: scripts/check-use.sh target/release/holdline
      - name: Pack
        run: |
          name="holdline-$GITHUB_REF_NAME-x86_64-linux"
          mkdir -p "dist/$name"
          cp target/release/holdline README.md LICENSE NOTICE.md "dist/$name"
          scripts/notices.sh > "dist/$name/THIRD-PARTY.txt"
          cd dist
          tar -czf "$name.tar.gz" "$name"
          sha256sum "$name.tar.gz" > "$name.tar.gz.sha256"
      - run: gh release create "$GITHUB_REF_NAME" --generate-notes dist/*.tar.gz dist/*.sha256
        env:
          GH_TOKEN: ${{ github.token }}
