# Reviews each merge request with modelrunner. It needs the CI variable GITLAB_TOKEN and one with a
# model's key. Each release has a copy of this file, in which the first two variables are filled in.

modelrunner:
  stage: test
  image: ubuntu:24.04
  needs: []
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    MODELRUNNER_RELEASES: "@RELEASES@"
    MODELRUNNER_VERSION: "@VERSION@"
    # modelrunner fetches the commits itself, and checks nothing out.
    GIT_STRATEGY: none
  before_script:
    - apt-get update -qq
    - DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends ca-certificates curl git postgresql
  script:
    - |
      folder=$(mktemp -d)
      curl -fsSL --retry 3 "$MODELRUNNER_RELEASES/download/v$MODELRUNNER_VERSION/modelrunner-$MODELRUNNER_VERSION-linux-$(uname -m).tar.gz" |
        tar -xz -C "$folder" --strip-components 1
      level=${MODELRUNNER_FAIL_ON-high}
      mapfile -t arguments < <(xargs -r printf '%s\n' <<<"$MODELRUNNER_ARGUMENTS")
      "$folder/bin/modelrunner" review --pr "$CI_MERGE_REQUEST_PROJECT_URL/-/merge_requests/$CI_MERGE_REQUEST_IID" --post \
        ${level:+--fail-on "$level"} "${arguments[@]}"
