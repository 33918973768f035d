# shellcheck shell=bash
# What the bundled libraries' licences ask for: their texts, and the libraries' versions and source.
# Source it after scripts/lib.sh, scripts/apt.sh and scripts/libraries.sh.
# shellcheck disable=SC2154  # their variables

# list_libraries ROOT LIBRARY...: a table of those files and of what is compiled into the program.
list_libraries() {
  local root=$1 library package release
  # shellcheck disable=SC2016  # dpkg-query expands it
  local format='${Package} ${Version} ${source:Package}=${source:Version}\n'
  release=$(sed -n 's/^PRETTY_NAME="\(.*\)"/\1/p' /etc/os-release)
  echo "# The libraries that this release of cgmeter carries, unmodified, from $release."
  echo "# 'apt-get source SOURCE' fetches the source of one."
  {
    echo '#FILE PACKAGE VERSION SOURCE'
    for library in "${@:2}"; do
      package=$(package_of "$root" "$library")
      query_dpkg "$root" --show --showformat="${library##*/} $format" "$package"
    done | sort
    query_dpkg "$root" --show --showformat="(compiled-in) $format" "${header_packages[@]}"
  } | awk '{ printf "%-30s %-26s %-26s %s\n", $1, $2, $3, $4 }'
}

# list_licences ROOT TABLE: each package's copyright file, and the licences that those only refer to.
list_licences() {
  local package name files=()
  cat <<END
cgmeter carries the libraries that libraries.txt lists. Their copyright notices and licences follow.

Several are under the GNU Lesser General Public License. Each of those is a shared library in a file
of its own, which you may replace with a modified version: in lib/ of the archive, or in
/usr/lib/cgmeter. The archive's launcher also has parts of glibc linked in; its source, with which
you can link it again, is daemon/launcher in cgmeter's. The libraries' source is in
cgmeter-VERSION-library-sources.tar, which is to be offered wherever these files are.
END
  while read -r package; do
    files+=("${1%/}/usr/share/doc/$package/copyright")
    printf '\n======== %s\n\n' "$package"
    cat "${files[-1]}"
  done < <(awk '!/^#/ { print $2 }' "$2" | sort -u)
  for name in /usr/share/common-licenses/*; do
    grep -qw "common-licenses/${name##*/}" "${files[@]}" || continue
    printf '\n======== %s\n\n' "$name"
    cat "$name"
  done
}

# fetch_sources DIRECTORY TABLE...: the source packages that those tables name.
fetch_sources() {
  local apt_architecture apt_options release sources
  # shellcheck disable=SC2034  # private_apt reads it
  apt_architecture=$(dpkg --print-architecture)
  release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  mapfile -t sources < <(awk '!/^#/ { print $4 }' "${@:2}" | sort -u)
  say "fetching the libraries' source"
  mkdir -p "$1/apt"
  debian_sources "$release"{,-updates,-security} | sed 's/^deb /deb-src /' >"$1/apt/sources.list"
  private_apt "$1/apt" -o Dir::Etc::SourceList="$1/apt/sources.list" -o Dir::Etc::SourceParts=/dev/null
  (cd "$1" && apt-get "${apt_options[@]}" source --download-only --only-source "${sources[@]}" >/dev/null) ||
    die "the mirror lacks the source above. If that version is outdated, docs/dev/building.md says how to bundle a newer one"
  rm -r "$1/apt"
}
