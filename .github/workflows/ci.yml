name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions: {}

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: Lint, types and tests
    runs-on: ubuntu-24.04
    timeout-minutes: 25
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Install micromamba
        run: |
          "$CONDA/bin/conda" create --yes --quiet --prefix "$RUNNER_TEMP/micromamba" \
            --override-channels --channel conda-forge micromamba
      - name: Allow the user namespaces that the box and act run in
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      # As root, the set-up installs Debian's packages itself, and the tests also cover an ordinary user.
      - name: Test
        run: sudo --set-home env "PATH=$PATH:$RUNNER_TEMP/micromamba/bin" .ci/run
