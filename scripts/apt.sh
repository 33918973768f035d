# shellcheck shell=bash
# Runs apt for other Debian releases and architectures. The host's apt state is left alone.

# private_apt DIRECTORY [OPTION...]: fetches the package lists for $apt_architecture into that
# directory, and sets apt_options for using them.
private_apt() {
  mkdir -p "$1"/{lists,archives}/partial
  touch "$1/status"  # nothing is installed, so every dependency is fetched
  apt_options=(-qq -o APT::Architecture="${apt_architecture:?}"
    -o APT::Architectures="$apt_architecture" -o Debug::NoLocking=1
    -o Dir::State::Lists="$1/lists" -o Dir::State::status="$1/status" -o Dir::Cache="$1"
    -o Dir::Cache::pkgcache=pkgcache.bin -o APT::Sandbox::User="$(id -un)" "${@:2}")
  apt-get "${apt_options[@]}" update || say "some package lists are missing for $apt_architecture"
}

# debian_sources SUITE...: a sources.list for them, on the mirrors that the host's apt uses.
debian_sources() {
  local suite label mirror
  for suite in "$@"; do
    label=Debian
    [[ $suite != *-security ]] || label=Debian-Security
    # shellcheck disable=SC2016  # apt expands it
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Label: $label" | sed -n 1p)
    if [[ -n $mirror ]]; then
      echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
    elif [[ $label == Debian ]]; then
      die "apt knows no Debian mirror; add one, or run apt-get update"
    fi
  done
}
