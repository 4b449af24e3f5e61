name: matrix

on:
  schedule:
    - cron: "17 2 * * *"
  push:
    tags: ["v*"]
  workflow_dispatch:
    inputs:
      select:
        description: Patterns of the builds to run
        default: "*"

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  plan:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    outputs:
      matrix: ${{ steps.expand.outputs.matrix }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - id: expand
        env:
          SELECT: ${{ inputs.select || '*' }}
        run: |
          modes=$(./forge profiles --json | jq 'map({(.name): .mode}) | add')
          matrix=$(./forge matrix --github --select "$SELECT" |
            jq -c --argjson modes "$modes" '.include[] |= . + {mode: $modes[.profile]}')
          echo "matrix=$matrix" >> "$GITHUB_OUTPUT"

  build:
    needs: plan
    name: ${{ matrix.name }}
    runs-on: ubuntu-24.04
    timeout-minutes: 330
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Make room for an NDK and TensorFlow's dependencies
        if: matrix.mode == 'upstream'
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/local/.ghcup
      - uses: ./.github/actions/setup
      # All caches of a repository share 10 GB, so only lean builds get one.
      # Upstream builds start with an empty cache, which also tests their download addresses.
      - uses: actions/cache@v6
        if: matrix.mode == 'lean'
        with:
          path: ${{ runner.temp }}/forge-cache/actions
          key: build/${{ matrix.name }}/${{ hashFiles('configs/**', 'native/**', 'toolchains/**') }}
          restore-keys: build/${{ matrix.name }}/
      - name: Build, audit and smoke
        # Less than the job's limit, so that the logs are still uploaded.
        timeout-minutes: 300
        env:
          NAME: ${{ matrix.name }}
          # The runner's own NDK is not pinned.
          ANDROID_NDK_HOME: ""
        run: |
          options=(--strict --select "$NAME" --junit "reports/$NAME.xml")
          [ ! -e "locks/$NAME.json" ] || options+=(--locked)
          ./forge matrix "${options[@]}"
      - name: Record how far the build got
        if: ${{ !cancelled() }}
        continue-on-error: true
        env:
          NAME: ${{ matrix.name }}
        run: ./forge evidence --select "$NAME" --write evidence
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: evidence-${{ matrix.name }}
          path: evidence/
      - name: Check that the build could be released
        env:
          NAME: ${{ matrix.name }}
        run: ./forge release --select "$NAME" --output "$RUNNER_TEMP/trial-release"
      - uses: actions/upload-artifact@v7
        with:
          name: artifacts-${{ matrix.name }}
          path: |
            artifacts/
            !artifacts/_matrix/
          if-no-files-found: error
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: reports-${{ matrix.name }}
          path: |
            reports/
            artifacts/*.log
            artifacts/_matrix/

  evidence:
    if: ${{ !cancelled() && needs.build.result != 'skipped' }}
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/upload-artifact/merge@v7
        with:
          name: evidence
          pattern: evidence-*
          delete-merged: true

  release:
    # A failed build uploads no artifacts, so the other builds are released without it.
    if: ${{ !cancelled() && github.event_name == 'push' && needs.build.result != 'skipped' }}
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write
    env:
      TAG: ${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - uses: actions/download-artifact@v8
        with:
          pattern: artifacts-*
          merge-multiple: true
          path: artifacts
      - name: Pack the checked builds
        run: |
          options=()
          for manifest in artifacts/*/manifest.json; do
            options+=(--profile "$(dirname "$manifest")")
          done
          ./forge release --tag "$TAG" "${options[@]}"
      - name: Publish a draft release
        env:
          GH_TOKEN: ${{ github.token }}
        # Release assets must be files, so the folder with the wheel index is left out.
        run: |
          mapfile -t files < <(find "releases/$TAG" -maxdepth 1 -type f)
          gh release create "$TAG" --draft --verify-tag --generate-notes "${files[@]}"
