# shellcheck shell=bash disable=SC2154
# Finds or installs the programs that the scripts need. Sourced by common.sh.

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

apt_install() {
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

# Takes one program's package names for apt, dnf, pacman and Homebrew.
# shellcheck disable=SC2086
install_package() {
  say "Installing $1"
  if has apt-get; then apt_install $1
  elif has dnf; then as_root dnf install -y $2
  elif has pacman; then as_root pacman -S --needed --noconfirm $3
  elif has brew; then brew install $4
  else fail "no known package manager: install $1 and run this again"
  fi >&2
}

postgres_major() { "$1/initdb" --version | sed -E 's/[^0-9]*([0-9]+).*/\1/'; }

find_postgres() {
  local initdb
  for initdb in "$(command -v initdb)" {/usr/lib/postgresql/,/usr/pgsql-,{/opt/homebrew,/usr/local}/opt/postgresql@}{18,17,16,15}/bin/initdb; do
    [ -x "$initdb" ] || continue
    # A link's folder may lack the other programs.
    initdb=$(readlink -f "$initdb")
    if [ "$(postgres_major "${initdb%/*}")" -ge 15 ]; then
      printf '%s\n' "${initdb%/*}"
      return
    fi
  done
  return 1
}

# Sets PG_BIN to the folder of PostgreSQL's server programs.
need_postgres() {
  if [ -z "${PG_BIN:-}" ] && ! PG_BIN=$(find_postgres); then
    install_package postgresql postgresql-server postgresql postgresql@17
    PG_BIN=$(find_postgres) || fail "PostgreSQL 15 or later was not found: set PG_BIN to the folder that holds its initdb"
  fi
  [ -x "$PG_BIN/initdb" ] || fail "PG_BIN is $PG_BIN, which holds no initdb"
  export PG_BIN
}

find_python() {
  local python
  for python in python3 python3.14 python3.13 python3.12 python3.11; do
    if has $python && $python -c 'import ensurepip, tomllib' 2>/dev/null; then
      command -v $python
      return
    fi
  done
  return 1
}

# Puts a Python with the tests' packages first on the PATH.
need_python() {
  local venv=$cache/venv python wanted
  local packages=$root/tests/requirements.txt bare_packages=$root/tests/contracts/requirements-no-deps.txt
  wanted=$(cat "$packages" "$bare_packages")
  if [ "$wanted" != "$(cat "$venv/installed" 2>/dev/null)" ] || [ ! -x "$venv/bin/python" ]; then
    if ! python=$(find_python); then
      install_package python3-venv python3 python python
      python=$(find_python) || fail "the tests need Python 3.11 or later, with venv"
    fi
    say "Installing the tests' Python packages in $venv"
    "$python" -m venv "$venv"
    "$venv/bin/python" -m pip install -q --disable-pip-version-check --no-warn-conflicts -r "$packages"
    "$venv/bin/python" -m pip install -q --disable-pip-version-check --no-deps -r "$bare_packages"
    printf '%s\n' "$wanted" >"$venv/installed"
  fi
  PATH=$venv/bin:$PATH
}

# The console's tests need Chromium, and axe from npm.
need_browser() {
  local mac_chrome='/Applications/Google Chrome.app/Contents/MacOS/Google Chrome'
  if [ -z "${CHROMIUM:-}" ]; then
    has chromium || has chromium-browser || [ -x "$mac_chrome" ] || install_package chromium chromium chromium google-chrome
    CHROMIUM=$(command -v chromium || command -v chromium-browser || printf %s "$mac_chrome")
    export CHROMIUM
  fi
  if [ ! "$root/node_modules/.package-lock.json" -nt "$root/package-lock.json" ]; then
    has npm || install_package npm npm npm node
    (cd "$root" && npm ci --no-audit --no-fund)
  fi
}
