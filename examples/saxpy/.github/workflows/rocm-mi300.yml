name: rocm-mi300
on:
  pull_request:
    types: [labeled, opened, reopened, synchronize]
permissions: {}
jobs:
  test:
    # On each push to a labelled pull request, and when this label is added, but not when another one is.
    if: >-
      contains(github.event.pull_request.labels.*.name, 'ciflow/rocm-mi300') &&
      (github.event.action != 'labeled' || github.event.label.name == 'ciflow/rocm-mi300')
    runs-on: linux.rocm.gpu.gfx942.1
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        shard: [1/2, 2/2]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: org/rocm-ci@v1
        with:
          paths: tests
          shard: ${{ matrix.shard }}
          # A real runner must have a GPU. Under act, the tests that need one may skip.
          min-gpus: ${{ env.ACT && '0' || '1' }}
