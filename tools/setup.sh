# Installs what is missing. Everything but system packages goes in the user's cache, so a new clone starts warm.

export MLV_CACHE="${MLV_CACHE:-$HOME/.cache/mlv}"
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$MLV_CACHE/target}"
export PATH="$MLV_CACHE/venv/bin:$MLV_CACHE/tools/bin:$MLV_CACHE/toolchain/bin:$PATH"
WASM=wasm32-unknown-unknown
CONDA_RUST=1.96.0
SEAWEEDFS=4.18
MDBOOK=0.5.2
# Debian's cannot order functions by name.
BINARYEN=121
# Later ones need Node 22.
AZURITE=3.35.0

step() { printf '\n==> %s (%d:%02d)\n' "$1" $((SECONDS / 60)) $((SECONDS % 60)) >&2; }
has() { command -v "$1" >/dev/null; }
fail() {
  echo "error: $1" >&2
  exit 1
}

# Arguments are COMMAND:PACKAGE, with Debian's name for the package. One with no command is always installed.
need_programs() {
  local pair missing=() as_root=()
  for pair in "$@"; do has "${pair%%:*}" || missing+=("${pair##*:}"); done
  [[ ${#missing[@]} -gt 0 ]] || return 0
  has apt-get || fail "Install these with your package manager, then try again: ${missing[*]}"
  [[ $EUID -eq 0 ]] || as_root=(sudo)
  step "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

need_rust() {
  if has rustc && [[ -d "$(rustc --print target-libdir --target "$WASM")" ]]; then return; fi
  step "Installing Rust's $WASM target"
  if has rustup && timeout 120 rustup target add "$WASM"; then return; fi
  has micromamba || fail "Install Rust with rustup, then try again."
  micromamba create --yes --quiet --prefix "$MLV_CACHE/toolchain" --channel conda-forge "rust=$CONDA_RUST" "rust-std-$WASM=$CONDA_RUST"
  hash -r
}

# Its version must be the library's exactly.
need_wasm_bindgen() {
  local version
  version=$(grep -A1 '^name = "wasm-bindgen"$' Cargo.lock | sed -n 's/^version = "\(.*\)"/\1/p')
  if has wasm-bindgen && [[ "$(wasm-bindgen --version)" == *" $version" ]]; then return; fi
  step "Installing wasm-bindgen $version"
  cargo install --quiet --locked --debug --force wasm-bindgen-cli --version "$version" --bin wasm-bindgen \
    --root "$MLV_CACHE/tools" --target-dir "$MLV_CACHE/tools/target"
  rm -rf "$MLV_CACHE/tools/target"
}

# Fails where it cannot be had.
need_binaryen() {
  WASM_OPT="$MLV_CACHE/binaryen-$BINARYEN/bin/wasm-opt"
  if [[ -x "$WASM_OPT" ]]; then return; fi
  has micromamba || return
  step "Installing Binaryen $BINARYEN"
  micromamba create --yes --quiet --prefix "$MLV_CACHE/binaryen-$BINARYEN" --channel conda-forge "binaryen=$BINARYEN"
}

# Cargo goes by files' times, and would take what another checkout built later for this one's.
claim_target_folder() {
  local marker="$CARGO_TARGET_DIR/checkout"
  [[ -f "$marker" && "$(<"$marker")" == "$PWD" ]] && return
  touch engine/*/src/lib.rs web/src/lib.rs
  mkdir -p "$CARGO_TARGET_DIR"
  echo "$PWD" >"$marker"
}

need_build_tools() {
  need_programs cc:build-essential clang:clang llvm-ar:llvm node:nodejs npm:npm
  need_rust
  claim_target_folder
  cargo fetch --quiet --locked
  [[ node_modules/.package-lock.json -nt package-lock.json ]] || npm ci --no-audit --no-fund
}

# Spark Connect's client is generated from its protocol, which imports protobuf's own types.
need_protoc() {
  need_programs protoc:protobuf-compiler
  [[ -f "$(dirname "$(command -v protoc)")/../include/google/protobuf/any.proto" ]] || need_programs :libprotobuf-dev
}

# Arguments are a requirements file and, if it is not the usual one, the environment's name.
need_python_packages() {
  local environment="$MLV_CACHE/${2:-venv}"
  [[ -x "$environment/bin/pip" ]] || python3 -m venv "$environment"
  "$environment/bin/pip" install --quiet --disable-pip-version-check --requirement "$1"
}

need_test_tools() {
  need_programs python3:python3-venv shellcheck:shellcheck
  [[ -n "${CHROMIUM:-}" ]] || has google-chrome || has chromium-browser || need_programs chromium:chromium
  has firefox || need_programs firefox-esr:firefox-esr
  need_python_packages tests/requirements.txt
}

need_mdbook() {
  export PATH="$PATH:$MLV_CACHE/mdbook/bin"
  if has mdbook; then return; fi
  step "Installing mdBook $MDBOOK"
  if has micromamba && micromamba create --yes --quiet --prefix "$MLV_CACHE/mdbook" --channel conda-forge "mdbook=$MDBOOK"; then return; fi
  cargo install --quiet --locked --debug mdbook --version "$MDBOOK" --root "$MLV_CACHE/mdbook"
}

# The S3 and Azure servers that tests/interop starts on loopback.
need_emulators() {
  if ! grep -qs "\"version\": \"$AZURITE\"" "$MLV_CACHE/azurite/node_modules/azurite/package.json"; then
    step "Installing Azurite $AZURITE"
    npm install --prefix "$MLV_CACHE/azurite" --ignore-scripts --no-audit --no-fund --loglevel error "azurite@$AZURITE"
  fi
  if compgen -G "$MLV_CACHE/seaweedfs/conda-meta/seaweedfs-$SEAWEEDFS-*" >/dev/null; then return; fi
  step "Installing SeaweedFS $SEAWEEDFS"
  if has micromamba && micromamba create --yes --quiet --prefix "$MLV_CACHE/seaweedfs" --channel conda-forge "seaweedfs=$SEAWEEDFS"; then return; fi
  [[ -z "${CI:-}" ]] || fail "The S3 tests need SeaweedFS, from micromamba."
  echo "warning: The S3 tests will be skipped. They need SeaweedFS, from micromamba." >&2
}

need_spark() {
  need_programs java:openjdk-17-jre-headless
  need_python_packages tests/requirements-spark.txt
}

need_spark_connect() {
  need_programs java:openjdk-17-jre-headless ps:procps
  need_python_packages tests/requirements-spark4.txt spark4
}
