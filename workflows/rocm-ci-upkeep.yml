# Hourly: moves viable/strict and resumes waiting merges. Daily: also creates labels and tends DISABLED issues.
name: rocm-ci upkeep
on:
  schedule:
    - cron: "43 * * * *"
    - cron: "13 5 * * *"
  workflow_dispatch:
permissions: {}
concurrency:
  group: rocm-ci-upkeep
jobs:
  upkeep:
    name: upkeep
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      actions: write # runs of the disabled tests, and trunk's run after a merge
      checks: read # other workflows' checks
      contents: write # viable/strict, and merges
      issues: write # DISABLED issues and labels
      pull-requests: write # comments on waiting merges
      statuses: read # other services' checks
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          sparse-checkout: .github
      - uses: org/rocm-ci/actions/maintain@v1 # zizmor: ignore[unpinned-uses]
        with:
          tasks: ${{ github.event.schedule == '43 * * * *' && 'viable merges' || '' }}
          token: ${{ secrets.ROCM_CI_TOKEN }}
