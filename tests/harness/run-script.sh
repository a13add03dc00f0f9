#!/usr/bin/env bash
# Usage: run-script.sh TEST
# Runs a shell test in an empty folder, with `heddle` on the path and the helpers below. The first
# command that fails ends the test, and its line is shown.
set -Eeuo pipefail

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

skip() {
    echo "skipped: $*"
    exit 77
}

# expect_equal GOT WANT
expect_equal() {
    [[ $1 == "$2" ]] || fail "line ${BASH_LINENO[0]}: got '$1', expected '$2'"
}

# expect_text FILE TEXT
expect_text() {
    grep -qF -- "$2" "$1" || fail "line ${BASH_LINENO[0]}: no '$2' in $1: $(head -c 2000 "$1")"
}

# expect_no_text FILE TEXT
expect_no_text() {
    [[ -e $1 ]] || fail "line ${BASH_LINENO[0]}: $1 is missing"
    ! grep -F -- "$2" "$1" || fail "line ${BASH_LINENO[0]}: '$2' is in $1"
}

# expect_failure TEXT COMMAND...: it must exit non-zero, without a signal, and say TEXT on standard
# error, which is left in the file `stderr`.
expect_failure() {
    local text=$1 status=0
    shift
    "$@" 2>stderr || status=$?
    ((status > 0 && status < 128)) || fail "line ${BASH_LINENO[0]}: '$*' exited with $status"
    grep -qF -- "$text" stderr || fail "line ${BASH_LINENO[0]}: no '$text' in: $(cat stderr)"
}

# on_standin COMMAND...: runs it with the stand-in as its CUDA driver.
on_standin() {
    LD_LIBRARY_PATH=$STANDIN_FOLDER "$@"
}

# Skips the test unless Heddle builds CUDA code here and the stand-in is there to run it.
need_standin() {
    [[ -e $STANDIN_FOLDER/libcuda.so.1 ]] || skip "the CUDA toolkit is not installed"
}

script=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'echo "FAILED: ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND" >&2' ERR
cd "$scratch"
export PATH=$HEDDLE_BUILD:$PATH
# shellcheck source=/dev/null
source "$script"
