name: Toolchain
description: Rust, Node.js, Python and micromamba. ./dev installs the rest.

runs:
  using: composite
  steps:
    # A fixed version, since each new Clippy has new warnings.
    - shell: bash
      run: |
        rustup toolchain install 1.96.0 --profile minimal --component clippy,rustfmt --target wasm32-unknown-unknown
        rustup default 1.96.0
    - uses: actions/setup-node@v6
      with:
        node-version: 22
        package-manager-cache: false
    - uses: actions/setup-python@v6
      with:
        python-version: "3.11"
    # For Binaryen, SeaweedFS and mdBook.
    - uses: mamba-org/setup-micromamba@v2
      with:
        init-shell: none
