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
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - id: expand
        env:
          SELECT: ${{ inputs.select || '*' }}
        run: |
          matrix=$(./forge matrix --github --select "$SELECT")
          echo "matrix=$matrix" >> "$GITHUB_OUTPUT"

  build:
    needs: plan
    name: ${{ matrix.name }}
    runs-on: ubuntu-24.04
    timeout-minutes: 300
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - uses: actions/cache@v4
        with:
          path: |
            ${{ runner.temp }}/forge-cache/actions
            ${{ runner.temp }}/forge-cache/downloads
            ${{ runner.temp }}/forge-cache/repositories
          key: build/${{ matrix.name }}/${{ hashFiles('configs/**', 'toolchains/**') }}
          restore-keys: build/${{ matrix.name }}/
      - name: Build, audit and smoke
        env:
          NAME: ${{ matrix.name }}
          # The runner's own NDK is not pinned.
          ANDROID_NDK_HOME: ""
        run: |
          options=(--strict --select "$NAME" --junit "reports/$NAME.xml")
          [ ! -e "locks/$NAME.json" ] || options+=(--locked)
          ./forge matrix "${options[@]}"
      - uses: actions/upload-artifact@v4
        with:
          name: artifacts-${{ matrix.name }}
          path: |
            artifacts/
            !artifacts/_matrix/
          if-no-files-found: error
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: reports-${{ matrix.name }}
          path: |
            reports/
            artifacts/*.log
            artifacts/_matrix/

  release:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write
    env:
      TAG: ${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - uses: actions/download-artifact@v4
        with:
          pattern: artifacts-*
          merge-multiple: true
          path: artifacts
      - name: Pack the bytes that were checked
        run: ./forge release --tag "$TAG"
      - name: Publish them as a draft
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$TAG" --draft --verify-tag --generate-notes "releases/$TAG"/*
