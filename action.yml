name: tsjail
description: >-
  Gates a pull request's profile against the target branch's, and makes `shell: tsjail-sh` run the
  job's later steps under it.
inputs:
  profile:
    description: The job's profile, from the top of the repository
    default: jail.ini
  ceiling:
    description: A profile that no step may exceed. It is read from the target branch
    default: ''
  waivers:
    description: The gate's accepted findings. They are read from the target branch
    default: ''
  base:
    description: The commit or branch that is trusted
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.repository.default_branch }}
runs:
  using: composite
  steps:
    - name: Refuse every run until the gate has passed
      shell: bash
      run: echo TSJAIL_CEILING=/dev/null/the-gate-has-not-passed >>"$GITHUB_ENV"
    - name: Install tsjail
      shell: bash
      run: |
        command -v tsjail && exit
        cd "$GITHUB_ACTION_PATH"
        scripts/deps build
        meson setup "$RUNNER_TEMP/tsjail-build"
        sudo meson install -C "$RUNNER_TEMP/tsjail-build"
        if [ -d /etc/apparmor.d ]; then
          tsjail doctor --apparmor-profile | sudo tee /etc/apparmor.d/tsjail
          sudo apparmor_parser -r /etc/apparmor.d/tsjail
        fi
    - name: Gate the profile
      shell: bash
      env:
        PROFILE: ${{ inputs.profile }}
        CEILING: ${{ inputs.ceiling }}
        WAIVERS: ${{ inputs.waivers }}
        BASE: ${{ inputs.base }}
      run: |
        unset TSJAIL_CEILING
        trusted=$RUNNER_TEMP/tsjail-base
        [ "$(git rev-parse --is-shallow-repository)" = false ] || depth=1
        git fetch --quiet ${depth:+--depth=1} origin "$BASE"
        git worktree add --quiet --force --detach "$trusted" FETCH_HEAD
        baseline=$trusted/$PROFILE
        [ -e "$baseline" ] || baseline=ci
        tsjail gate --profile "./$PROFILE" --baseline "$baseline" --waivers "${WAIVERS:+$trusted/$WAIVERS}" \
          --format markdown | tee -a "$GITHUB_STEP_SUMMARY"
        {
          echo "TSJAIL_PROFILE=$PWD/$PROFILE"
          echo "TSJAIL_CEILING=${CEILING:+$trusted/$CEILING}"
          echo "TSJAIL_SESSION=$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT-$GITHUB_JOB"
        } >>"$GITHUB_ENV"
