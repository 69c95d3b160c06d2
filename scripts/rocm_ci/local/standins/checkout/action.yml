name: Stand-in for actions/checkout
description: Copies the toolkit to where the pipeline checks it out. act serves a checkout of the workspace by itself.
inputs:
  repository: {description: Only the toolkit's is served}
  ref: {description: Ignored}
  path: {description: Where to put it}
  persist-credentials: {description: Ignored}
runs:
  using: composite
  steps:
    - shell: bash
      run: exec bash "$GITHUB_ACTION_PATH/checkout.sh"
      env:
        TARGET: ${{ inputs.path }}
