name: Push

on:
  push:
  pull_request:

permissions:
  contents: read

concurrency:
  group: push-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    # The versions of clang-format and clang-tidy decide what the lints say.
    container: debian:12
    timeout-minutes: 60
    steps:
      # Without git, the checkout would be a plain copy, and ci/lint asks git for the files.
      - run: apt-get update -qq && apt-get install -qq --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
