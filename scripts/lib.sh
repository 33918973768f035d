# shellcheck shell=bash
# Shared by ./dev and the suites' run scripts. Sourcing it moves to the top of the checkout.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit 1
top=$PWD
# Downloads that outlive a checkout: the guest's kernel, Kubernetes.
cache=${CGMETER_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/cgmeter}
tools=$cache/tools
export PATH=$PATH:/usr/sbin:/sbin

# The libraries that cgmeter links; the cross build takes them for arm64.
library_packages=(
  libbpf-dev libcap-dev libcgroup-dev libcli11-dev libcrypt-dev libfmt-dev libgnutls28-dev
  libisal-dev libmicrohttpd-dev libpfm4-dev libprotozero-dev libre2-dev libspdlog-dev
  libsqlite3-dev libtomlplusplus-dev libutfcpp-dev libyaml-cpp-dev libzstd-dev nlohmann-json3-dev
  prometheus-cpp-dev zlib1g-dev
)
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

# Installs those of the Debian packages that are missing, and starts none of their services.
need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "not a Debian system, so assuming that the equivalents of these are there: $*"
    return
  fi
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "installing ${missing[*]}"
  as_root bash "$top/scripts/install-packages" "${missing[@]}" >&2
}

# Installs conda-forge packages (NAME or NAME=VERSION) into $tools, and puts them on PATH.
need_conda() {
  local package missing=() verb=create
  for package in "$@"; do
    compgen -G "$tools/conda-meta/${package/=/-}*.json" >/dev/null || missing+=("$package")
  done
  export PATH=$PATH:$tools/bin
  ((${#missing[@]})) || return 0
  command -v micromamba >/dev/null || skip_suite "micromamba, to install ${missing[*]}"
  say "installing ${missing[*]} from conda-forge"
  [[ ! -d $tools/conda-meta ]] || verb=install
  local output  # with --quiet it would not even say why it fails
  output=$(micromamba "$verb" -y -p "$tools" --override-channels -c conda-forge "${missing[@]}" 2>&1) ||
    die "micromamba failed:"$'\n'"$(tail -n 20 <<<"$output")"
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

# build PRESET TARGET...
build() {
  local preset=$1 directory=build-$1
  shift
  [[ $preset != release ]] || directory=build
  need_packages "${build_packages[@]}" catch2
  [[ -f $directory/build.ninja ]] || cmake --preset "$preset" --log-level=WARNING >&2
  cmake --build "$directory" --parallel "$(nproc)" --target "$@" >&2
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
