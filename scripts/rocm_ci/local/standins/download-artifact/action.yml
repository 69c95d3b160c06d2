name: Stand-in for actions/download-artifact
description: Copies artifacts out of the local folder, laid out as the real action does it.
inputs:
  name: {description: One artifact's name}
  pattern: {description: A pattern of names}
  path: {description: Where to put them, default: .}
  merge-multiple: {description: Put them all into one folder, default: "false"}
runs:
  using: composite
  steps:
    - shell: bash
      run: exec python3 -I "$GITHUB_ACTION_PATH/download.py"
      env:
        ARTIFACT_NAME: ${{ inputs.name }}
        ARTIFACT_PATTERN: ${{ inputs.pattern }}
        ARTIFACT_PATH: ${{ inputs.path }}
        ARTIFACT_MERGE: ${{ inputs.merge-multiple }}
