# Builds, audits and smoke-tests configs/matrix.yaml. A v* tag also packs a release.
name: forge

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    container:
      image: debian:trixie
      # forge starts its own build containers, which need permission to create namespaces.
      options: --privileged
    env:
      FORGE_CACHE: .forge/cache
      PIP_CACHE_DIR: .forge/pip
    steps:
      - name: Install the host's packages
        run: |
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends \
            bubblewrap ca-certificates debian-archive-keyring git mmdebstrap patch python3-venv
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/cache@v6
        with:
          path: |
            .forge/cache/actions
            .forge/cache/downloads
            .forge/cache/repositories
            .forge/pip
          key: forge-${{ hashFiles('ci/**', 'configs/**', 'toolchains/**') }}-${{ github.sha }}
          restore-keys: |
            forge-${{ hashFiles('ci/**', 'configs/**', 'toolchains/**') }}-
            forge-
      - name: Install tflite-forge
        run: |
          python3 -m venv .forge/venv
          .forge/venv/bin/pip install --quiet -r ci/forge-requirements.txt
          echo "$PWD/.forge/venv/bin" >> "$GITHUB_PATH"
      - name: Build, audit and smoke
        run: tflite-forge matrix --strict --junit artifacts/junit.xml
      - name: Pack the checked builds
        if: startsWith(github.ref, 'refs/tags/v')
        run: tflite-forge release --tag "$GITHUB_REF_NAME"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: forge
          path: |
            artifacts/
            releases/
