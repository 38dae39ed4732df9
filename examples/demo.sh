#!/bin/sh
# A tour of the command line on a scratch store. Each command is a process of its own.
set -eu

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
export FRAISE_DB="$folder/demo.db"
unset FRAISE_ADDR

run() {
    printf '\n$ fraise %s\n' "$1"
    eval "fraise $1"
}

run "remember 'the parrot is turquoise' topic:color"
run "remember 'acme moved to annual billing' topic:billing entity:acme"
run "remember 'deploys are frozen on Fridays' topic:releases"
run "recall parrot"
run "recall 'how often is acme invoiced?'"
run "explain 'what colour is the bird?' top:1"
run "forget topic:color"
run "describe"
