name: Stand-in for actions/upload-artifact
description: Copies files into a local folder, and refuses what GitHub would refuse.
inputs:
  name: {description: The artifact's name, default: artifact}
  path: {description: "Files, folders or patterns, one a line", required: true}
  if-no-files-found: {description: "warn, error or ignore", default: warn}
  overwrite: {description: Replace an artifact of the same name, default: "false"}
  include-hidden-files: {description: Also copy what starts with a dot, default: "false"}
  retention-days: {description: Has no effect here}
  compression-level: {description: Has no effect here}
runs:
  using: composite
  steps:
    - shell: bash
      run: exec python3 -I "$GITHUB_ACTION_PATH/upload.py"
      env:
        ARTIFACT_NAME: ${{ inputs.name }}
        ARTIFACT_PATH: ${{ inputs.path }}
        ARTIFACT_IF_NONE: ${{ inputs.if-no-files-found }}
        ARTIFACT_OVERWRITE: ${{ inputs.overwrite }}
        ARTIFACT_HIDDEN: ${{ inputs.include-hidden-files }}
