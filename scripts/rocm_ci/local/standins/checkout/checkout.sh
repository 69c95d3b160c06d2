#!/usr/bin/env bash
set -eu
if [ "$TARGET" != .rocm-ci/toolkit ]; then
  echo "::error::rocm-ci act checks out no other repository or ref; use another version of actions/checkout for that"
  exit 1
fi
mkdir -p .rocm-ci
cp -R "$ROCM_CI_LOCAL_TOOLKIT" "$TARGET"
