name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions: {}

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/toolchain
      - name: Check that the tag is the version
        run: diff <(echo "$GITHUB_REF_NAME") <(node --print '"v" + require("./package.json").version')
      - run: ./dev package
      - name: Test the archive
        run: |
          MLV_ARCHIVE=$(echo dist/mlv-*.tar.gz) node --test --test-concurrency=1 tests/release/{archive,npm}.test.mjs
      - name: Gather the files
        run: |
          mkdir release
          cp dist/mlv-*.tar.gz release
          cd release
          tar -xzf mlv-*.tar.gz --strip-components 1 --wildcards '*/mlv-*.tgz'
          sha256sum mlv-* >SHA256SUMS
      - uses: actions/upload-artifact@v7
        with:
          name: release
          path: release
          if-no-files-found: error

  # Apart from the build, so that no dependency's code runs with a token that can write.
  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: release
      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" mlv-* SHA256SUMS --verify-tag --generate-notes
