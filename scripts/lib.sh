# shellcheck shell=bash
# Shared by ./dev and the suites' run scripts. Sourcing it moves to the top of the checkout.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit 1
top=$PWD
# Downloads that outlive a checkout: the guest's kernel, Kubernetes.
cache=${CGMETER_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/cgmeter}
tools=$cache/tools
export PATH=$PATH:/usr/sbin:/sbin
# A prefix for compilers and linters. Huge pages for their heaps spare them most page faults, which
# are dear in a virtual machine.
with_huge_pages=(env GLIBC_TUNABLES=glibc.malloc.hugetlb=1)

# The libraries that cgmeter links; the cross build takes them for arm64.
library_packages=(
  libbpf-dev libcap-dev libcgroup-dev libcli11-dev libcrypt-dev libcurl4-openssl-dev libfmt-dev
  libgnutls28-dev libisal-dev libmicrohttpd-dev libncurses-dev libpfm4-dev libprotozero-dev
  libre2-dev libspdlog-dev libsqlite3-dev libtomlplusplus-dev libutfcpp-dev libyaml-cpp-dev
  libzstd-dev nlohmann-json3-dev prometheus-cpp-dev zlib1g-dev
)
# Those of them that are only headers, and so are compiled in.
# shellcheck disable=SC2034  # for the scripts that list licences
header_packages=(libcli11-dev libprotozero-dev libutfcpp-dev nlohmann-json3-dev)
build_packages=(g++ bpftool clang cmake ninja-build pkgconf "${library_packages[@]}")

say() { printf '==> %s\n' "$*" >&2; }
die() { printf 'error: %s\n' "$*" >&2; exit 1; }

as_root() {
  if ((EUID == 0)); then
    "$@"
  else
    command -v sudo >/dev/null || die "this needs root, and sudo is missing: $*"
    sudo "$@"
  fi
}

# Ends a suite that can't run here. In CI that is a failure: it expects no whole suite to be skipped.
skip_suite() {
  [[ ${CI:-} != true ]] || die "CI must provide $1"
  say "SKIPPED: this suite needs $1"
  exit 0
}

need_root() { ((EUID == 0)) || skip_suite root; }

has_apt() { command -v dpkg-query >/dev/null && command -v apt-get >/dev/null; }
is_installed() { [[ $(dpkg-query -W -f='${db:Status-Status}' "$1" 2>/dev/null) == installed* ]]; }

# Packages that Ubuntu 24.04 lacks, and those that hold their programs there.
declare -A stand_ins=([bpftool]=linux-tools-generic [linux-perf]=linux-tools-generic)
# The exit status of scripts/install-packages if it installed only those that apt has.
some_are_unavailable=3

# Installs those of the Debian packages that are missing, and starts none of their services. One that
# apt doesn't have is only named, as it may be there by other means.
need_packages() {
  if ! has_apt; then
    say "there is no apt, so assuming that the equivalents of these Debian packages are there: $*"
    return
  fi
  local package missing=()
  for package in "$@"; do
    is_installed "$package" || is_installed "${stand_ins[$package]:-$package}" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "installing ${missing[*]}"
  as_root bash "$top/scripts/install-packages" "${missing[@]}" >&2 || (($? == some_are_unavailable))
}

# need_programs PROGRAM...: names all that are not on PATH.
need_programs() {
  local program missing=()
  for program in "$@"; do command -v "$program" >/dev/null || missing+=("$program"); done
  ((${#missing[@]} == 0)) || die "install these programs first: ${missing[*]}"
}

how_to_get_micromamba="It is a single file: put it on PATH (root's, under sudo), as
https://github.com/mamba-org/micromamba-releases describes"

# Installs conda-forge packages (NAME or NAME=VERSION) into $tools, and puts them on PATH.
need_conda() {
  local package missing=() verb=create lock
  mkdir -p "$cache"
  exec {lock}>"$tools.lock"
  flock "$lock"  # two suites may be installing at once
  for package in "$@"; do
    compgen -G "$tools/conda-meta/${package/=/-}*.json" >/dev/null || missing+=("$package")
  done
  if ((${#missing[@]})); then
    command -v micromamba >/dev/null ||
      skip_suite "micromamba, to install ${missing[*]}. $how_to_get_micromamba"
    say "installing ${missing[*]} from conda-forge"
    [[ ! -d $tools/conda-meta ]] || verb=install
    local output  # with --quiet it would not even say why it fails
    output=$(micromamba "$verb" -y -p "$tools" --override-channels -c conda-forge "${missing[@]}" 2>&1) ||
      die "micromamba failed:"$'\n'"$(tail -n 20 <<<"$output")"
  fi
  exec {lock}>&-
  export PATH=$PATH:$tools/bin
}

# debian_base RELEASE [PACKAGE,...]: prints the path of a tar of a minimal Debian, made once.
debian_base() {
  local base=$cache/debian-$1${2:+-$2}.tar
  if [[ ! -f $base ]]; then
    need_packages mmdebstrap
    say "bootstrapping Debian $1"
    mkdir -p "$cache"
    mmdebstrap --quiet --variant=apt --format=tar --dpkgopt=force-unsafe-io ${2:+"--include=$2"} \
      "$1" "$base.$$" >&2 || die "can't bootstrap Debian $1"
    mv "$base.$$" "$base"
  fi
  echo "$base"
}

# CMake names the libraries that are missing, but it needs these to get that far.
need_build_tools() {
  local compiler=${CXX:-c++} version oldest
  need_programs cmake ninja "${compiler%% *}" pkg-config flock
  version=$(cmake --version | sed -n 's/^cmake version //p')
  oldest=$(sed -n 's/^cmake_minimum_required(VERSION \(.*\))/\1/p' CMakeLists.txt)
  printf '%s\n' "$oldest" "$version" | sort --version-sort --check=quiet ||
    die "cgmeter needs CMake $oldest or later, and this is $version; see docs/dev/building.md"
}

# build PRESET TARGET...: waits for any other build in that preset's directory. CGMETER_WERROR, if it
# is ON or OFF, sets the CMake option of that name.
build() {
  local preset=$1 directory=build-$1 lock werror=${CGMETER_WERROR:-}
  shift
  [[ $preset != release ]] || directory=build
  [[ $werror =~ ^(ON|OFF|)$ ]] || die "CGMETER_WERROR must be ON or OFF, not '$werror'"
  need_packages "${build_packages[@]}" catch2
  need_build_tools
  mkdir -p "$directory"
  exec {lock}<"$directory"
  flock "$lock"
  if [[ ! -f $directory/build.ninja ]] ||
    ! grep -q "^CGMETER_WERROR:BOOL=$werror" "$directory/CMakeCache.txt"; then
    # Larger unity files compile sooner, and in CI nobody edits a source.
    cmake --preset "$preset" --log-level=WARNING ${werror:+"-DCGMETER_WERROR=$werror"} \
      ${CI:+-DCMAKE_UNITY_BUILD_BATCH_SIZE=24} >&2 || exit
  fi
  # A compiler's cache server would inherit the lock, and outlive the build.
  "${with_huge_pages[@]}" cmake --build "$directory" --parallel "$(nproc)" --target "$@" >&2 \
    {lock}<&- || exit
  exec {lock}<&-
}

# Exports CGMETER, the binary under test: the one given, or a fresh optimised build.
need_binary() {
  [[ -n ${CGMETER:-} ]] || build release cgmeter
  export CGMETER=${CGMETER:-$top/build/cgmeter}
}

# explain_skips DIRECTORY: CTest names the tests that it skipped there, and this adds why.
explain_skips() { grep -as '^SKIPPED ' "$1/Testing/Temporary/LastTest.log" || true; }

run_pytest() {
  need_packages python3-pytest
  /usr/bin/python3 -m pytest "$@"
}

# run_pytest_in_two_parts SUITE KEYWORDS [ARGUMENT...]: runs the tests that `pytest -k KEYWORDS`
# selects side by side, and then the others one at a time. If there is an ARGUMENT, pytest runs only
# once, with those arguments.
run_pytest_in_two_parts() {
  local status=0
  need_packages python3-pytest-xdist
  if (($# > 2)); then
    run_pytest "$1" "${@:3}"
    return
  fi
  run_pytest "$1" -k "$2" --numprocesses=3 || status=$?
  run_pytest "$1" -k "not ($2)" || status=$?
  return "$status"
}
