name: Set up tflite-forge
description: Installs what ./forge needs, and lets bubblewrap start containers
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        sudo apt-get update -qq
        sudo apt-get install -y -qq --no-install-recommends \
          bubblewrap debian-archive-keyring mmdebstrap python3-venv
        sudo sysctl --ignore --write kernel.apparmor_restrict_unprivileged_userns=0
        echo "FORGE_CACHE=$RUNNER_TEMP/forge-cache" >> "$GITHUB_ENV"
        echo "FORGE_ENGINE=embedded" >> "$GITHUB_ENV"
    - shell: bash
      run: ./forge doctor
