# shellcheck shell=bash
# For suites that run cgmeter's image. Source it after scripts/lib.sh.
# shellcheck disable=SC2154  # top is lib.sh's

image_name=cgmeter:$(sed -n 's/^ *VERSION //p' CMakeLists.txt)
image_archive=$top/build/cgmeter-image.tar

# Changes whenever a file that goes into the image does.
image_fingerprint() {
  local inputs
  mapfile -t inputs < <(sed -n 's/^!//p' .dockerignore)
  find Dockerfile "${inputs[@]}" -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum
}

image_is_fresh() {
  [[ -f $image_archive && $(cat "$image_archive.inputs" 2>/dev/null) == "$(image_fingerprint)" ]]
}

# in_own_storage COMMAND...: buildah's images and mounts go away with the command.
in_own_storage() {
  need_packages buildah
  mkdir -p "$top/build/image-storage"
  # shellcheck disable=SC2016
  unshare --mount bash -euc 'mount -t tmpfs tmpfs build/image-storage
    source scripts/lib.sh; source tests/harness/image.sh; "$@"' - "$@" >&2
}

own_buildah() {
  buildah --root="$top/build/image-storage/root" --runroot="$top/build/image-storage/run" \
    --storage-driver=overlay "$@"
}

# run_dockerfile ARCHIVE FLAG...
run_dockerfile() {
  local archive=$1
  shift
  # Only Docker's format has a place for the health check.
  own_buildah build --isolation=chroot --format=docker --pull-never --tag="$image_name" "$@" .
  rm -f "$archive.part"
  own_buildah push --quiet "$image_name" "docker-archive:$archive.part:$image_name"
  mv "$archive.part" "$archive"
}

# build_from_source ARCHIVE FLAG...: on a Debian base that is bootstrapped here.
build_from_source() {
  local base container
  base=$(debian_base bookworm)
  container=$(own_buildah from scratch)
  own_buildah add --quiet "$container" "$base" /
  own_buildah commit --quiet --rm "$container" localhost/debian-base
  run_dockerfile "$@" --build-arg=BASE_IMAGE=localhost/debian-base
}

# wrap_binary ARCHIVE BINARY: only the Dockerfile's last stage.
wrap_binary() {
  local stage=$top/build/image-storage/stage
  scripts/stage-image "$2" "$stage/image"
  strip "$stage/image/usr/bin/cgmeter"
  sed -n '/^FROM scratch/,$p' Dockerfile >"$stage/Dockerfile"
  run_dockerfile "$1" --file="$stage/Dockerfile" --build-context="build=$stage"
}

# Exports CGMETER_IMAGE, the archive of the image under test: the one given, or else the
# Dockerfile's, which is built again if the source has changed. If CGMETER_IMAGE_BINARY names a
# binary, that takes the place of the Dockerfile's build stage.
need_image() {
  export CGMETER_IMAGE_NAME=$image_name
  [[ -z ${CGMETER_IMAGE:-} ]] || return 0
  export CGMETER_IMAGE=$image_archive
  local fingerprint lock
  mkdir -p "$top/build"
  exec {lock}>"$image_archive.lock"
  flock "$lock"  # another suite may be building the image
  if [[ -n ${CGMETER_IMAGE_BINARY:-} ]]; then
    say "making $image_name around $CGMETER_IMAGE_BINARY"
    need_packages binutils busybox-static ca-certificates wget
    CGMETER_IMAGE=$top/build/cgmeter-image-wrapped.tar
    in_own_storage wrap_binary "$CGMETER_IMAGE" "$CGMETER_IMAGE_BINARY"
  elif ! image_is_fresh; then
    fingerprint=$(image_fingerprint)
    say "building $image_name"
    in_own_storage build_from_source "$image_archive"
    echo "$fingerprint" >"$image_archive.inputs"
  fi
  exec {lock}>&-
}
