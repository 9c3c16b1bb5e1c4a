# shellcheck shell=bash
# Messages shared by the scripts in hack/.

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }

die() {
  say "$@"
  exit 1
}

usage_error() {
  say "$@"
  exit 2
}

have() { command -v "$1" >/dev/null; }
