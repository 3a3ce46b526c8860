# Extend .tsjail in a job. It gates the merge request's profile against the target branch's, and
# sets up tsjail-sh and tsjail to run under it. tsjail must be installed on the runner.
.tsjail:
  variables:
    JAIL_PROFILE: jail.ini
    JAIL_CEILING: '' # this and the waivers are read from the target branch
    JAIL_WAIVERS: ''
    # No run starts under this, so a job that replaces before_script can't go on without the gate.
    TSJAIL_CEILING: /dev/null/the-gate-has-not-passed
  before_script:
    # The branch's tip, and not the merge base, which the request chooses.
    - git fetch --quiet origin "refs/heads/${CI_MERGE_REQUEST_TARGET_BRANCH_NAME:-$CI_DEFAULT_BRANCH}"
    - trusted=$(mktemp -d) && git worktree add --quiet --force --detach "$trusted" FETCH_HEAD
    - baseline=$trusted/$JAIL_PROFILE && { [ -e "$baseline" ] || baseline=ci; }
    - rm -rf gate.xml
    - TSJAIL_CEILING= tsjail gate --profile "./$JAIL_PROFILE" --baseline "$baseline" --waivers "${JAIL_WAIVERS:+$trusted/$JAIL_WAIVERS}" --format junit >gate.xml
    - export TSJAIL_PROFILE=$PWD/$JAIL_PROFILE TSJAIL_CEILING=${JAIL_CEILING:+$trusted/$JAIL_CEILING} TSJAIL_SESSION=$CI_JOB_ID
  after_script:
    - tsjail session stop "$CI_JOB_ID" || true
  artifacts:
    when: always
    reports:
      junit: gate.xml
