name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      CARGO_INCREMENTAL: "0"
      CHROMIUM: google-chrome
    steps:
      - uses: actions/checkout@v4
      - name: Allow the user namespaces that isolate each test
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: rustup toolchain install 1.95 --component clippy,rustfmt && rustup default 1.95
      - run: make lint
      - run: make test
      - run: make dist
      - run: scripts/smoke.sh target/dist/modelrunner
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: dist/

  macos:
    runs-on: macos-15
    timeout-minutes: 60
    env:
      CARGO_INCREMENTAL: "0"
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --component clippy && rustup default 1.95
      - run: make build
      - run: cargo clippy --locked --workspace --all-targets -- -D warnings
      # The end-to-end tests need Linux's namespaces, so these are the unit tests.
      - run: make test
      - name: Run Postgres, Seatbelt and both agent CLIs
        run: scripts/smoke.sh target/release/modelrunner
