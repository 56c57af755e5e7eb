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
  local bound=$folder/${name}_bg.wasm options=(--target web --no-typescript --remove-producers-section --out-dir "$folder" --out-name "$name")
  if [[ "$bound" -nt "$built" ]]; then return; fi
  if need_binaryen; then
    wasm-bindgen "$built" "${options[@]}"
    # Functions of like names are alike, and compress 2% better side by side. Binaryen's optimiser gains nothing more.
    "$WASM_OPT" "$bound" --duplicate-function-elimination --reorder-functions-by-name --strip-debug --output "$bound"
  else
    wasm-bindgen "$built" "${options[@]}" --remove-name-section
  fi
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

# Cargo's folder for a profile.
output_of() { echo "$CARGO_TARGET_DIR/${1/#dev/debug}"; }

archive_name() { echo "mlv-$(node --print 'require("./package.json").version')-$(rustc --print host-tuple)"; }

# The command, with the playground inside it, beside the static site and the npm package.
# Arguments are Cargo's profile and the folder for the archive.
build_archive() {
  local profile=$1 folder=$PWD/$2 name stage
  name=$(archive_name)
  stage=$folder/$name
  step "Building $2/$name.tar.gz"
  rm -rf "$stage" dist/built-in
  # A page on a server loads no engine. The copies' new times make Cargo include them afresh.
  cp -R dist/site dist/built-in
  rm -r dist/built-in/engine
  MLV_BUILT_IN_SITE="$PWD/dist/built-in" cargo build --locked --profile "$profile" "${WITH_SPARK[@]}" --features mlv/site --bins
  mkdir -p "$stage/bin"
  install "$(output_of "$profile")/mlv" "$stage/bin/mlv"
  cp -R dist/site LICENSE README.md CHANGELOG.md docs examples "$stage"
  npm pack --silent --pack-destination "$stage" ./dist/site
  tar -czf "$stage.tar.gz" -C "$folder" "$name"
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
