# shellcheck shell=bash disable=SC2154
# Builds the product and picks its runtime. Each function exports one variable, and leaves it
# alone if the caller has set it. Sourced by common.sh.

target=${CARGO_TARGET_DIR:-$root/target}

need_cargo() {
  has cargo || fail "Rust is not installed: see https://rustup.rs"
}

need_wasm_target() {
  need_cargo
  [ -d "$(rustc --print target-libdir --target wasm32-wasip2)" ] || rustup target add wasm32-wasip2
}

need_component() {
  if [ -z "${HOOKSPIN_WASM:-}" ]; then
    need_wasm_target
    cargo build --manifest-path "$root/Cargo.toml" --target-dir "$target" --target wasm32-wasip2 --release
    export HOOKSPIN_WASM=$target/wasm32-wasip2/release/hookspin.wasm
  fi
}

# Builds for debugging, which is quicker, unless the argument is `release`.
# shellcheck disable=SC2120
need_cli() {
  if [ -z "${HOOKSPIN_CLI:-}" ]; then
    need_cargo
    cargo build --manifest-path "$root/Cargo.toml" --target-dir "$target" --package hookspin-cli --profile "${1:-dev}"
    export HOOKSPIN_CLI=$target/${1:-debug}/hookspin
  fi
}

need_runtime() {
  if [ -n "${SPIN:-}" ]; then
    SPIN=$(command -v "$SPIN") || fail "SPIN does not name a program"
  elif has spin; then
    SPIN=$(command -v spin)
  else
    need_cargo
    SPIN=$cache/stand-in/debug/stand-in
    [ -x "$SPIN" ] || say "Spin is not installed, so building the stand-in runtime. This takes some minutes, once."
    cargo build --manifest-path "$root/tools/stand-in/Cargo.toml" --target-dir "$cache/stand-in" --locked
  fi
  case $SPIN in /*) ;; *) SPIN=$PWD/$SPIN ;; esac
  export SPIN
}

# Prints spin.toml with another path for the component, and without the step that builds it.
manifest_for() {
  sed -e "s|^source = .*|source = \"$1\"|" -e '/^\[component\.hookspin\.build\]/,$d' "$root/spin.toml"
}
