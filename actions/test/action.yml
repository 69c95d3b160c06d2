name: rocm-ci test
description: Run a shard of the tests, with the likeliest failures first
inputs:
  paths:
    description: "Test files or folders, one a line. Default: the suite's, or pytest's own choice"
  python:
    description: "The interpreter of the tests. Default: python, else python3"
  shard:
    description: "Which part to run, such as 1/3. Default: everything"
  pytest-args:
    description: More arguments for pytest or ctest, quoted as in a shell
  min-gpus:
    description: "How many usable GPUs to demand. Default: what setup-rocm demanded, else 1"
  dry-run:
    description: Only say what would be installed, exported and run. Needs no ROCm or GPU
    default: "false"
  platform:
    description: A platform of .github/rocm-ci.yml, or just a label for the results
  suite:
    description: A suite of .github/rocm-ci.yml, or just a label for the results
  working-directory:
    description: Where the tests run
  base:
    description: "What the change is compared with. Default: the event's base"
  framework:
    description: pytest (the default), ctest or command
  command:
    description: "For the command framework: shell commands, one a line"
  workers:
    description: "Test processes. Default: one per GPU"
  workers-per-gpu:
    description: "Test processes that share a GPU. Default: 1"
  pin:
    description: "Let each worker see only its own GPUs. Default: true"
  timeout:
    description: "The longest that one test may take, such as 90s. Default: 10m"
  retries:
    description: "Fresh processes in which a failed test is tried again. Default: 1"
  max-failures:
    description: "Stop after this many failures. Default: never"
  matrix:
    description: Leave this alone. It tells the legs of a matrix apart
    default: ${{ toJSON(matrix) }}
outputs:
  results:
    description: The folder with junit.xml, results.jsonl and logs
    value: ${{ steps.test.outputs.results }}
runs:
  using: composite
  steps:
    - id: test
      name: Run the tests
      shell: bash
      run: exec bash "$GITHUB_ACTION_PATH/../../scripts/launch" step test
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_PYTHON: ${{ inputs.python }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_PYTEST_ARGS: ${{ inputs.pytest-args }}
        INPUT_MIN_GPUS: ${{ inputs.min-gpus }}
        INPUT_DRY_RUN: ${{ inputs.dry-run }}
        INPUT_PLATFORM: ${{ inputs.platform }}
        INPUT_SUITE: ${{ inputs.suite }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_FRAMEWORK: ${{ inputs.framework }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_WORKERS: ${{ inputs.workers }}
        INPUT_WORKERS_PER_GPU: ${{ inputs.workers-per-gpu }}
        INPUT_PIN: ${{ inputs.pin }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}
        INPUT_RETRIES: ${{ inputs.retries }}
        INPUT_MAX_FAILURES: ${{ inputs.max-failures }}
        INPUT_MATRIX: ${{ inputs.matrix }}
