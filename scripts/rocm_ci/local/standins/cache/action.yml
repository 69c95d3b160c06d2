name: Stand-in for actions/cache
description: Copies paths out of a local folder, from the scopes that GitHub would allow. It never saves.
inputs:
  path: {description: "Files or folders, one a line", required: true}
  key: {description: The entry's key, required: true}
  restore-keys: {description: "Prefixes to fall back on, one a line"}
outputs:
  cache-hit: {description: Whether the key itself was found, value: "${{ steps.copy.outputs.cache-hit }}"}
runs:
  using: composite
  steps:
    - id: copy
      shell: bash
      run: exec python3 -I "$GITHUB_ACTION_PATH/cache.py" restore
      env:
        CACHE_PATH: ${{ inputs.path }}
        CACHE_KEY: ${{ inputs.key }}
        CACHE_PREFIXES: ${{ inputs.restore-keys }}
        CACHE_DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
