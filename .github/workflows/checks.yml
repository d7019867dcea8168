name: Checks

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        # Each change is tested with one torch; weekly and on request, at both ends of the ranges.
        versions: ${{ fromJSON((github.event_name == 'schedule' || github.event_name == 'workflow_dispatch') && '["--oldest", "--newest"]' || '[""]') }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    env:
      PYTHON: python
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - name: Install the libraries that Qt needs
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          PYTHONPATH=core python -m layerloom.workflows.system_libraries |
            xargs sudo apt-get install -y -qq
      - run: scripts/test ${{ matrix.versions }}
