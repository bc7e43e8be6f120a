name: donewatch
description: Runs a contract's checks on a pull request, and writes the proof to the job's summary
inputs:
  task:
    description: The contract's name, with any arguments, as in `bugfix test=r9001`
    default: default
  base:
    description: The commit that the contract is read from, and that changes are counted from
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
  working-directory:
    description: The folder that holds .donewatch
    default: .
runs:
  using: composite
  steps:
    - name: Build donewatch, unless it is on the PATH
      shell: bash
      run: |
        command -v donewatch && exit
        cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/donewatch"
        echo "$RUNNER_TEMP/donewatch/bin" >> "$GITHUB_PATH"
    - name: Verify
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # As variables, so that no input is read as shell text.
      env:
        TASK: ${{ inputs.task }}
        BASE: ${{ inputs.base }}
      run: |
        [ -n "$BASE" ] || { echo "This is no pull request: give the input 'base'." >&2; exit 2; }
        read -ra words <<< "$TASK"
        donewatch verify --base="$BASE" --contract-from="$BASE" --format proof -- "${words[@]}" | tee -a "$GITHUB_STEP_SUMMARY"
