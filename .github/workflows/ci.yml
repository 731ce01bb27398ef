name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  # The suite needs Linux. The other systems get the journey below.
  tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
      - name: Let bubblewrap make user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: scripts/test

  wheel:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      - run: pipx run uv build --wheel
        env:
          HARNEST_REQUIRE_ASSETS: "1"
      - uses: actions/upload-artifact@v4
        with:
          name: wheel
          path: dist/*.whl
          if-no-files-found: error

  journey:
    needs: wheel
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
        framework: [adk, langgraph]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          sparse-checkout: scripts
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/download-artifact@v5
        with:
          name: wheel
      - run: python -m pip install ./*.whl
      - name: Make, test, run, serve and compile an agent
        run: python scripts/journey.py ${{ matrix.framework }} journey
      - name: Serve its image with Docker
        if: runner.os == 'Linux'
        run: |
          harnest compile journey/shop --format image -o shop.tar
          docker load -i shop.tar
          key=$(openssl rand -hex 32)
          docker run --detach --name shop --read-only --cap-drop ALL -p 127.0.0.1:1907:1907 \
            -e "HARNEST_API_KEYS=ci:$key" -e HARNEST_ALLOW_STAND_IN=true shop
          trap 'docker logs shop' EXIT
          timeout 90 sh -c 'until docker inspect -f "{{.State.Health.Status}}" shop | grep -qx healthy; do sleep 1; done'
          curl --fail-with-body -H "Authorization: Bearer $key" --json '{"input": "Hello"}' http://127.0.0.1:1907/responses
          docker stop shop
          test "$(docker wait shop)" = 0
