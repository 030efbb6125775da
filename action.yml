name: modelrunner review
description: Has several AI models review a pull request, and posts the findings that survive a check.
branding:
  icon: check-circle
  color: blue

inputs:
  fail-on:
    description: Fail for a confirmed finding of this severity or above (high, medium or low). Leave it empty to only comment.
    default: high
  arguments:
    description: Further arguments for `modelrunner review`, such as `--max-budget 2`.
    default: ""
  pull-request:
    description: The address of the pull request.
    default: ${{ github.event.pull_request.html_url || github.event.issue.pull_request.html_url }}
  token:
    description: A token that may read the repository and write to its pull requests.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        PULL_REQUEST: ${{ inputs.pull-request }}
        FAIL_ON: ${{ inputs.fail-on }}
        ARGUMENTS: ${{ inputs.arguments }}
        RELEASES: https://github.com/${{ github.action_repository }}/releases
      run: |
        version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$GITHUB_ACTION_PATH/Cargo.toml" | head -n 1)
        folder=$RUNNER_TEMP/modelrunner
        mkdir -p "$folder"
        curl -fsSL --retry 3 "$RELEASES/download/v$version/modelrunner-$version-linux-$(uname -m).tar.gz" |
          tar -xz -C "$folder" --strip-components 1
        "$GITHUB_ACTION_PATH/scripts/deps.sh" postgres
        mapfile -t arguments < <(xargs -r printf '%s\n' <<<"$ARGUMENTS")
        export MODELRUNNER_HOME=$folder/home
        exec "$folder/bin/modelrunner" review --pr "$PULL_REQUEST" --post ${FAIL_ON:+--fail-on "$FAIL_ON"} "${arguments[@]}"
