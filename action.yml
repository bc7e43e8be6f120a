name: donewatch
description: Runs a contract's checks on a pull request, and writes the proof to the job's summary
inputs:
  task:
    description: The contract's name, with any arguments, as in `bugfix test=r9001`
    default: default
  base:
    description: The revision that the contract is read from, and that changes are counted from
    # The event's own base.sha can be older than the merge that is checked out.
    default: ${{ github.base_ref && format('origin/{0}', github.base_ref) || github.event.merge_group.base_sha }}
  token:
    description: A token that may read the pull request's comments
    default: ${{ github.token }}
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
        GH_TOKEN: ${{ inputs.token }}
        PULL_REQUEST: ${{ github.event.pull_request.number || github.event.merge_group.head_ref }}
      run: bash "$GITHUB_ACTION_PATH/action.sh"
