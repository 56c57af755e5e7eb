# Builds dist/.

WITH_SPARK=(--features mlv/spark)

# With the tests, whose dependencies would otherwise change features and compile DataFusion again.
build_command() {
  step "Building the mlv command"
  cargo build --locked --release "${WITH_SPARK[@]}" --bins --test suite
  mkdir -p dist/bin
  install "$CARGO_TARGET_DIR/release/mlv" dist/bin/mlv
}

build_tests() {
  step "Building the tests"
  cargo build --locked --profile "$TEST_PROFILE" "${WITH_SPARK[@]}" --bins --tests
}

bind() {
  local built="$CARGO_TARGET_DIR/$WASM/$1" folder=dist/site/$2 name=mlv_$2
  [[ "$folder/${name}_bg.wasm" -nt "$built" ]] ||
    wasm-bindgen "$built" --target web --no-typescript --remove-name-section --remove-producers-section --out-dir "$folder" --out-name "$name"
}

build_site() {
  step "Building the engine for the browser"
  cargo build --locked --package mlv-wasm --target "$WASM" --profile wasm
  step "Building the playground"
  cargo build --locked --package mlv-web --target "$WASM" --profile web
  need_wasm_bindgen
  bind wasm/mlv_wasm.wasm engine
  bind web/mlv_web.wasm ui
  npm run --silent build -- dist/site
}

# The command, with the playground inside it, beside the static site and the npm package.
build_archive() {
  local version name stage
  version=$(node --print 'require("./package.json").version')
  name="mlv-$version-$(rustc --print host-tuple)"
  stage="$PWD/dist/$name"
  step "Building $name.tar.gz"
  rm -rf "$stage" dist/built-in
  # A page on a server loads no engine.
  cp -R dist/site dist/built-in
  rm -r dist/built-in/engine
  # Cargo does not know that this file includes that folder.
  touch engine/native/src/server/site.rs
  MLV_BUILT_IN_SITE="$PWD/dist/built-in" cargo build --locked --release "${WITH_SPARK[@]}" --features mlv/site --bins
  mkdir -p "$stage/bin"
  install "$CARGO_TARGET_DIR/release/mlv" "$stage/bin/mlv"
  cp -R dist/site LICENSE README.md CHANGELOG.md docs examples "$stage"
  npm pack --silent --pack-destination "$stage" ./dist/site
  tar -czf "$stage.tar.gz" -C dist "$name"
  rm -r "$stage" dist/built-in
}

# Runs functions at once, and fails if any does. Linking the wasm keeps one core busy for minutes.
side_by_side() {
  local job jobs=() status=0
  for job in "$@"; do
    "$job" &
    jobs+=($!)
  done
  # Background jobs do not hear Ctrl+C by themselves.
  trap 'kill 0' INT
  for job in "${jobs[@]}"; do wait "$job" || status=$?; done
  trap - INT
  return "$status"
}
