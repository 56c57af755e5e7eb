name: Views

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  check-and-test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4

      # MLV_ARCHIVE_URL is a repository variable: the address of mlv-<version>-x86_64-unknown-linux-gnu.tar.gz.
      - name: Install mlv
        shell: bash
        env:
          MLV_ARCHIVE_URL: ${{ vars.MLV_ARCHIVE_URL }}
        run: |
          mkdir -p "$RUNNER_TEMP/mlv"
          curl --fail --silent --show-error --location "$MLV_ARCHIVE_URL" | tar -xz -C "$RUNNER_TEMP/mlv"
          dirname "$(find "$RUNNER_TEMP/mlv" -path '*/bin/mlv')" >> "$GITHUB_PATH"

      - name: Check
        run: mlv check . --format github

      - name: Test
        run: mlv test . --format github --junit test-results.xml

      - name: Keep the results
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: test-results
          path: test-results.xml
          if-no-files-found: ignore
