name: test

on:
  push:
    branches: ["**"]
  pull_request:
  schedule:
    - cron: "47 1 * * *"

permissions:
  contents: read

concurrency:
  group: test-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Let bubblewrap start containers
        run: sudo sysctl --ignore --write kernel.apparmor_restrict_unprivileged_userns=0
      - uses: actions/cache@v6
        with:
          path: |
            ~/.cache/tflite-forge/actions
            ~/.cache/tflite-forge/downloads
            ~/.cache/tflite-forge/test-inputs
          key: test-${{ hashFiles('configs/**', 'native/**', 'toolchains/**', 'tests/support/**') }}
          restore-keys: test-
      - run: .ci/run ${{ github.event_name == 'schedule' && '--nightly' || '' }}
