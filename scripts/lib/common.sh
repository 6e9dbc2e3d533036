# shellcheck shell=bash
# What the scripts and the test harness share. Written for bash 3.2, which macOS ships.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${HOOKSPIN_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/hookspin}

# Backtraces slow a runtime down and put addresses into its errors.
unset RUST_BACKTRACE

say() { printf '%s\n' "$*" >&2; }

fail() {
  say "error: $*"
  exit 1
}

has() { command -v "$1" >/dev/null; }

# shellcheck source=scripts/lib/install.sh
. "$root/scripts/lib/install.sh"
# shellcheck source=scripts/lib/build.sh
. "$root/scripts/lib/build.sh"
