# shellcheck shell=bash
# Programs of other Debian releases. The host's apt state is left alone.

# shellcheck source=scripts/apt.sh
source scripts/apt.sh

# need_programs_from SUITE PACKAGE: unpacks that suite's package, without what it depends on, and
# puts its programs first on PATH. After a month it looks again.
need_programs_from() {
  local directory=${cache:?}/programs/$1-$2 apt_architecture suites=("$1")
  if [[ ! -d $directory/usr || -n $(find "$directory/usr" -maxdepth 0 -ctime +30) ]]; then
    need_packages debian-archive-keyring
    say "fetching $2 from $1"
    apt_architecture=$(dpkg --print-architecture)
    [[ $1 == sid || $1 == *-backports ]] || suites+=("$1-security")
    rm -rf "$directory"
    mkdir -p "$directory/apt"
    debian_sources "${suites[@]}" >"$directory/apt/sources.list"
    private_apt "$directory/apt" -o Dir::Etc::SourceList="$directory/apt/sources.list" \
      -o Dir::Etc::SourceParts=/dev/null
    (cd "$directory/apt" && apt-get "${apt_options[@]}" download "$2")
    dpkg-deb -x "$directory"/apt/*.deb "$directory"
    rm -rf "$directory/apt"
  fi
  export PATH=$directory/usr/bin:$PATH
}
