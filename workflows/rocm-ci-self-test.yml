# Start this by hand on a new runner. It makes one GPU fault on purpose, and its summary is a report to paste into a bug.
name: rocm-ci self-test
on:
  workflow_dispatch:
    inputs:
      runs-on:
        description: The runner's labels, as a JSON list
        type: string
        default: '["self-hosted"]'
permissions: {}
jobs:
  self-test:
    name: self-test
    runs-on: ${{ fromJSON(inputs.runs-on) }}
    timeout-minutes: 10
    steps:
      - name: Get pytest
        run: python3 -c 'import pytest' || python3 -m pip install --quiet --target "$RUNNER_TEMP/pytest" pytest
      - uses: org/rocm-ci/actions/setup-rocm@v1 # zizmor: ignore[unpinned-uses]
        with:
          deep-check: true
          self-test: true
        env:
          PYTHONPATH: ${{ runner.temp }}/pytest
