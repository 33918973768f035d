# Checked with actionlint. It has not run on GitHub.
name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
          init-shell: none
      - name: Allow perf events with CAP_PERFMON, as mainline kernels do
        run: sudo sysctl kernel.perf_event_paranoid=2
      # The suites expect Debian 12, as root, with the host's cgroups and processes in sight.
      - name: .ci/run
        run: |
          docker run --rm --privileged --cgroupns=host --pid=host \
            --volume=/sys/fs/cgroup:/sys/fs/cgroup \
            --volume=/sys/kernel/tracing:/sys/kernel/tracing \
            --volume="$RUNNER_TEMP/bin/micromamba:/usr/local/bin/micromamba:ro" \
            --volume="$PWD:/src" --workdir=/src debian:12 bash -ec '
              chown -R root: .
              scripts/install-packages ca-certificates git
              .ci/run'
