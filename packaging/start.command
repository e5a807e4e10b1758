#!/usr/bin/env bash
# For macOS, where a double click runs this in Terminal.
exec "$(dirname "$0")/start.sh" "$@"
