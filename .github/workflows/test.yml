name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.14"]
    # Debian, because Ubuntu offers Chromium only as a snap.
    container:
      image: python:${{ matrix.python }}-bookworm
      # The test of a full disk mounts a small one in a namespace of its own.
      options: --init --cap-add SYS_ADMIN
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: git config --global --add safe.directory "$PWD"
      - run: .ci/run

  others:
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, windows-2025]
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@v7
        with:
          python-version: "3.11"
      - run: uv sync --locked --all-extras
      # Without CI, a test skips if it needs a program that the runner lacks.
      - run: env -u CI uv run --no-sync pytest -n 2
