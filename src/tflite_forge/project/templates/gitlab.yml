# Builds, audits and smoke-tests configs/matrix.yaml. A tag also packs a release.
# forge starts its own build containers, so it needs a privileged runner, like those of GitLab.com.
forge:
  image: debian:trixie
  variables:
    FORGE_CACHE: $CI_PROJECT_DIR/.forge/cache
    PIP_CACHE_DIR: $CI_PROJECT_DIR/.forge/pip
  cache:
    key: forge
    when: always
    paths:
      - .forge/cache/actions
      - .forge/cache/downloads
      - .forge/cache/repositories
      - .forge/pip
  before_script:
    - apt-get update -qq
    - apt-get install -y -qq --no-install-recommends
      bubblewrap ca-certificates debian-archive-keyring git mmdebstrap patch python3-venv
    - python3 -m venv .forge/venv
    - .forge/venv/bin/pip install --quiet -r ci/forge-requirements.txt
    - export PATH="$PWD/.forge/venv/bin:$PATH"
  script:
    - tflite-forge matrix --strict --junit artifacts/junit.xml
    - if [ -n "$CI_COMMIT_TAG" ]; then tflite-forge release --tag "$CI_COMMIT_TAG"; fi
  artifacts:
    when: always
    paths: [artifacts/, releases/]
    reports:
      junit: artifacts/junit.xml
