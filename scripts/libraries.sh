# shellcheck shell=bash
# Finds the shared libraries of a program, and their Debian packages, below a ROOT: / or a sysroot.
# The program is only read, so it may be for another architecture. Source it after scripts/lib.sh.

# loader_of PROGRAM
loader_of() { LC_ALL=C readelf --program-headers "$1" | sed -n 's/.*interpreter: \(.*\)]/\1/p'; }

needed_by() { LC_ALL=C readelf --dynamic "$1" | sed -n 's/.*(NEEDED).*\[\(.*\)]/\1/p'; }

# libraries_of ROOT PROGRAM [NAME...]: prints the path of each library that the program loads, directly
# or not, its loader among them, and the same for the libraries with those names.
libraries_of() {
  local root=${1%/} triplet name path pending
  local -A seen=()
  case $(loader_of "$2") in
    *x86-64*) triplet=x86_64-linux-gnu ;;
    *aarch64*) triplet=aarch64-linux-gnu ;;
    *) die "$2 is not a dynamic executable for amd64 or arm64" ;;
  esac
  mapfile -t pending < <(needed_by "$2")
  pending+=("${@:3}")
  while ((${#pending[@]})); do
    name=${pending[-1]}
    unset 'pending[-1]'
    [[ -z ${seen[$name]:-} ]] || continue
    seen[$name]=1
    path=$root/usr/lib/$triplet/$name
    [[ -e $path ]] || die "$2 needs $name, which is not in $root/usr/lib/$triplet"
    echo "$path"
    mapfile -t -O "${#pending[@]}" pending < <(needed_by "$path")
  done
}

# query_dpkg ROOT ARGUMENT...
query_dpkg() { LC_ALL=C dpkg-query --admindir="${1%/}/var/lib/dpkg" "${@:2}"; }

# package_of ROOT LIBRARY. dpkg may know the file below either /lib or /usr/lib.
package_of() {
  local file
  file=$(realpath "$2")
  query_dpkg "$1" --search "*/lib/${file##*/lib/}" | sed -n '1s/: .*//p'
}
