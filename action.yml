name: tcompact
description: Check LLM transcripts, or shrink them to a token budget, with annotations and a summary
branding:
  icon: minimize-2
  color: blue

inputs:
  args:
    description: >-
      What follows `tcompact`, such as `check data --target 32k`. Quotes join words, and nothing is
      expanded. Without it, tcompact is only put on the PATH.
    default: ""
  output-file:
    description: A file for what the command prints, such as that of `check --output-format sarif`.
    default: ""

runs:
  using: composite
  steps:
    - name: Download tcompact
      id: download
      shell: bash
      env:
        REPOSITORY: ${{ github.action_repository }}
      run: bash "$GITHUB_ACTION_PATH/.ci/action/download.sh"

    - name: Look for an earlier build
      id: restore
      if: steps.download.outputs.installed != 'true'
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.download.outputs.prefix }}/bin
        key: ${{ steps.download.outputs.cache-key }}

    - name: Build tcompact
      if: steps.download.outputs.installed != 'true'
      shell: bash
      env:
        PREFIX: ${{ steps.download.outputs.prefix }}
      run: bash "$GITHUB_ACTION_PATH/.ci/action/build.sh"

    # Saved now, since actions/cache saves nothing in a job that fails, as a gate often does.
    - name: Keep the build
      if: steps.download.outputs.installed != 'true' && steps.restore.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.download.outputs.prefix }}/bin
        key: ${{ steps.download.outputs.cache-key }}

    - name: Run tcompact
      shell: bash
      env:
        PREFIX: ${{ steps.download.outputs.prefix }}
        ARGS: ${{ inputs.args }}
        OUTPUT_FILE: ${{ inputs.output-file }}
      run: bash "$GITHUB_ACTION_PATH/.ci/action/run.sh"
