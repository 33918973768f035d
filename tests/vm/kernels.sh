# shellcheck shell=bash
# Fetches Debian's arm64 packages for tests/vm/run, and leaves the host's apt state alone.

# shellcheck source=tests/harness/debian.sh
source tests/harness/debian.sh

apt_architecture=arm64
kernels=${cache:?}/kernels
# From this build on, Debian's 6.12 refuses bpf_perf_event_read_value() in tracing programs.
first_6_12_without_bpf=6.12.122

older() { dpkg --compare-versions "$1" lt "$2"; }

# bpf_loads VERSION: whether the BPF backend must count hardware events on that kernel. If not, it
# must refuse them.
bpf_loads() {
  older "$1" "$first_6_12_without_bpf" || ! older "$1" 6.13
}

# suites_of KERNEL: where Debian keeps it. Fails on an unknown name.
suites_of() {
  case $1 in
    5.10 | 5.10.*) echo bullseye ;;
    6.1 | 6.1.*) echo bookworm bookworm-security ;;
    6.12 | 6.12.*) echo trixie trixie-security ;;
    newest) echo trixie-backports sid ;;
    *) return 1 ;;
  esac
}

# is_build_of KERNEL VERSION
is_build_of() {
  case $1 in
    newest) true ;;
    6.12) [[ $2 == 6.12.* ]] && bpf_loads "$2" ;;
    *) [[ $2 == "$1"[.-]* ]] ;;
  esac
}

# Prints "VERSION PACKAGE" for each package that holds a generic kernel, the newest first. Since
# 6.19 that is linux-binary, and linux-image only depends on it.
list_builds() {
  apt-cache "${apt_options[@]}" pkgnames linux- |
    grep -E '^linux-(image|binary)-[0-9]+\.[0-9]+\.[0-9]+(-[0-9]+|\+deb[0-9]+)-arm64$' |
    xargs -r apt-cache "${apt_options[@]}" madison | awk '{print $3, $1}' | sort -k1,1Vr -k2,2
}

# fetch_kernel KERNEL: leaves vmlinuz and version in $kernels/KERNEL. After a month it looks again.
fetch_kernel() (
  local name=$1 version package suites
  mkdir -p "$kernels/$name"
  cd "$kernels/$name" || exit 1
  exec {lock}>lock
  flock "$lock"
  [[ -z $(find . -name version -mtime -30) ]] || exit 0
  rm -rf apt
  mkdir apt
  read -ra suites <<<"$(suites_of "$name")"
  debian_sources "${suites[@]}" >apt/sources.list
  private_apt "$PWD/apt" -o Dir::Etc::SourceList="$PWD/apt/sources.list" -o Dir::Etc::SourceParts=/dev/null
  list_builds >apt/builds || true
  while read -r version package; do
    ! is_build_of "$name" "$version" || break
  done <apt/builds
  [[ -n $version ]] || die "the mirror has no Linux $name for arm64 in ${suites[*]}"
  say "fetching Linux $version"
  (cd apt && apt-get "${apt_options[@]}" download "$package=$version")
  dpkg-deb --fsys-tarfile apt/*.deb | tar -xO --wildcards '*/vmlinuz*' >apt/vmlinuz
  mv apt/vmlinuz .
  echo "$version" >version
  rm -rf apt
)
