# shellcheck shell=bash
# shellcheck disable=SC2034  # for tests/incidents/run, and for the guest's disk
incident_packages=(e2fsprogs fio fuse3 libnbd-bin nbdkit nginx-light postgresql redis-server)
