name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      seconds:
        description: The budget of each shard
        default: "7200"

permissions:
  contents: read

# Two nights at once would each carry over only their own corpus.
concurrency: nightly

jobs:
  shard:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 300
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - run: apt-get update -qq && apt-get install -qq --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
      # A cache cannot be changed, so each run saves a new one and starts from the latest.
      - uses: actions/cache/restore@v4
        with:
          path: build/nightly/corpus
          key: corpus-${{ matrix.shard }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: corpus-${{ matrix.shard }}-
      - run: ci/nightly --shard "$SHARD" --time "$BUDGET"
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
          BUDGET: ${{ inputs.seconds || 7200 }}
      - if: ${{ always() && hashFiles('build/nightly/corpus/**') != '' }}
        uses: actions/cache/save@v4
        with:
          path: build/nightly/corpus
          key: corpus-${{ matrix.shard }}-${{ github.run_id }}-${{ github.run_attempt }}
      - if: ${{ always() && hashFiles('build/nightly/out/summary.md') != '' }}
        run: cat build/nightly/out/summary.md >>"$GITHUB_STEP_SUMMARY"
      - if: ${{ always() }}
        uses: actions/upload-artifact@v4
        with:
          name: nightly-${{ matrix.shard }}
          path: build/nightly
