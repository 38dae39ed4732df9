name: Weekly

on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:
  workflow_call:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    container:
      # The oldest releases of some libraries have no wheels for a later Python.
      image: python:3.11-bookworm
      # The tests run each coding agent in a network namespace of its own.
      options: --init --cap-add SYS_ADMIN
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: git config --global --add safe.directory "$PWD"
      - run: .ci/weekly
