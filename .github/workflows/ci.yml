name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    name: Tests, but for those that need ../shared
    runs-on: ubuntu-24.04
    timeout-minutes: 75
    steps:
      - uses: actions/checkout@v6
        with:
          # A test installs from this clone, and Cargo cannot fetch from a shallow one.
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/toolchain
      - name: Lint and test
        run: |
          echo "::notice title=Skipped tests::Spark's recorded answers, the sample input files and other engines'" \
            "tables are in ../shared, outside the repository. The tests that read them do not run here."
          .ci/run --without-shared
