# shellcheck shell=bash
# What the presets amd64 and arm64 need. Source it after scripts/lib.sh.
# shellcheck disable=SC2154  # lib.sh's variables

# shellcheck source=scripts/apt.sh
source scripts/apt.sh

# triplet_of ARCHITECTURE
triplet_of() {
  case $1 in
    amd64) echo x86_64-linux-gnu ;;
    arm64) echo aarch64-linux-gnu ;;
    *) die "the architectures are amd64 and arm64, not '$1'" ;;
  esac
}

# unpack_package DEB ROOT: runs none of its scripts, but records enough for dpkg-query.
unpack_package() {
  local database=$2/var/lib/dpkg name
  name=$(dpkg-deb --field "$1" Package)
  mkdir -p "$database/info"
  dpkg-deb --fsys-tarfile "$1" | tar --directory="$2" --extract --verbose --keep-directory-symlink |
    sed 's|^\.||; s|/$||; /^$/d' >"$database/info/$name.list"
  printf '%s\nStatus: install ok installed\n\n' \
    "$(dpkg-deb --field "$1" Package Source Version Architecture Maintainer Description)" \
    >>"$database/status"
}

# fetch_sysroot DIRECTORY ARCHITECTURE PACKAGE...: leaves them, and all that they need, in
# DIRECTORY/sysroot.
fetch_sysroot() {
  local directory=$1 apt_architecture=$2 apt_options deb link
  say "fetching the libraries for $2"
  rm -rf "$directory"
  private_apt "$directory/apt"
  apt-get "${apt_options[@]}" install -y --download-only --no-install-recommends "${@:3}" ||
    die "apt's sources lack packages for $2. Ubuntu keeps each architecture's on another mirror"
  # As on a real system. Otherwise CMake finds libcgroup.a in the one before its .so in the other.
  mkdir -p "$directory/sysroot/usr/lib"
  ln -s usr/lib "$directory/sysroot/lib"
  for deb in "$directory"/apt/archives/*.deb; do unpack_package "$deb" "$directory/sysroot"; done
  # An absolute link points out of the sysroot, and the linker would then take a static archive.
  find "$directory/sysroot" -type l -lname '/*' | while read -r link; do
    ln -sfnr "$directory/sysroot$(readlink "$link")" "$link"
  done
  rm -rf "$directory/apt"
  touch "$directory/complete"
}

# need_cross_tools ARCHITECTURE: installs its compiler, and exports CGMETER_SYSROOT, which has the
# libraries of the host's release, and busybox for the tests' guests.
need_cross_tools() {
  local packages=("${library_packages[@]}" libc6-dev catch2 busybox-static) triplet directory lock
  triplet=$(triplet_of "$1")
  [[ $1 == "$(dpkg --print-architecture)" ]] || need_packages "g++-${triplet/_/-}"
  directory=$cache/$1-$(echo "${packages[*]}" | cksum | cut -d' ' -f1)
  mkdir -p "$cache"
  exec {lock}>"$directory.lock"
  flock "$lock"
  [[ -e $directory/complete ]] || fetch_sysroot "$directory" "$1" "${packages[@]}"
  exec {lock}>&-
  export CGMETER_SYSROOT=$directory/sysroot
}
