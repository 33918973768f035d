# shellcheck shell=bash
# Makes the guest's root disk, kernel and initramfs for tests/node/run.

# shellcheck source=tests/harness/debian.sh
source tests/harness/debian.sh
# shellcheck source=tests/incidents/packages.sh
source tests/incidents/packages.sh

guest_release=trixie
runtime_packages=(docker.io docker-cli containerd runc podman crun)
system_packages=(systemd systemd-sysv dbus kmod busybox-static iproute2 nftables procps
  python3-pytest "${incident_packages[@]}")
needless_units=(
  {dev-hugepages,run-lock,sys-fs-fuse-connections,sys-kernel-{config,debug},tmp}.mount
  {kmod-static-nodes,ldconfig,modprobe@}.service
  systemd-{binfmt,firstboot,journal-catalog-update,journal-flush,modules-load,random-seed}.service
  systemd-{remount-fs,sysusers,tmpfiles-setup-dev,tmpfiles-setup-dev-early,update-done}.service
  systemd-tmpfiles-clean.timer
)

# bootstrap ROOT: systemd and the runtimes.
bootstrap() {
  local packages="${system_packages[*]} ${runtime_packages[*]}"
  debian_sources "$guest_release" "$guest_release-security" |
    unshare --mount mmdebstrap --quiet --variant=apt --skip=cleanup/apt/lists \
      --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/'{doc,locale,man}'/*' \
      --include="$packages" "$guest_release" "$1" -
}

# apt_in ROOT ARGUMENT...: leaves no process or mount behind.
apt_in() {
  local dates=true  # the mirrors are the host's, and so is the choice to trust a frozen one
  eval "$(apt-config shell dates Acquire::Check-Valid-Until/b)"
  DEBIAN_FRONTEND=noninteractive unshare --mount --pid --fork --mount-proc="$1/proc" \
    chroot "$1" apt-get -qq -y --no-install-recommends -o Dpkg::Use-Pty=0 \
    -o Acquire::Check-Valid-Until="$dates" "${@:2}" >/dev/null
}

# add_suite ROOT SUITE: apt takes a package from it only if told to, or if nothing else will do.
add_suite() {
  debian_sources "$2" >"$1/etc/apt/sources.list.d/$2.list"
  printf 'Package: *\nPin: release n=%s\nPin-Priority: 100\n' "$2" >"$1/etc/apt/preferences.d/$2"
  apt_in "$1" update
}

# add_libraries ROOT DEPENDS: the package links the host's libraries, and those that the guest's
# release has dropped come from the host's.
add_libraries() {
  local release
  release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  [[ $release == "$guest_release" ]] || add_suite "$1" "$release"
  apt_in "$1" satisfy "$2"
}

# add_kernel ROOT DIRECTORY: leaves vmlinuz and initramfs in the directory. The kernel's package is
# only unpacked, which saves installing a generator of initramfs.
add_kernel() {
  local package version module name initramfs=$2/initramfs.d
  package=$(chroot "$1" apt-cache depends "linux-image-cloud-$(dpkg --print-architecture)" |
    awk '/Depends: linux-image/ {print $2}')
  apt_in "$1" -o APT::Sandbox::User=root download "$package"
  dpkg-deb --fsys-tarfile "$1/$package"_*.deb | tar -C "$1" -x --keep-directory-symlink
  rm "$1/$package"_*.deb
  version=${package#linux-image-}
  chroot "$1" depmod "$version"
  mv "$1/boot/vmlinuz-$version" "$2/vmlinuz"

  mkdir -p "$initramfs"/{dev,modules,root}
  cp "$1/usr/bin/busybox" "$initramfs/"
  install -m 755 tests/node/guest/init "$initramfs/"
  for module in $(chroot "$1" modprobe -S "$version" --show-depends -a virtio_pci virtio_blk ext4 |
    awk '$1 == "insmod" && !seen[$2]++ {print $2}'); do
    name=$(basename "$module" .xz)
    xz -dc "$1$module" >"$initramfs/modules/$name"
    echo "$name" >>"$initramfs/modules/order"
  done
  (cd "$initramfs" && find . | cpio -o -H newc --quiet) >"$2/initramfs"
  rm -r "$initramfs"
}

# Emulation is slow, so nothing starts that no test asks for.
configure() {
  install -m 644 tests/node/guest/node-test.service "$1/etc/systemd/system/"
  echo node >"$1/etc/hostname"
  echo '127.0.0.1 localhost node' >"$1/etc/hosts"
  : >"$1/etc/resolv.conf"
  systemd-id128 new >"$1/etc/machine-id"
  rm -rf "$1"/etc/systemd/system/*.wants "$1"/var/lib/apt/lists/* "$1"/var/cache/apt/*
  systemctl --root="$1" --quiet mask "${needless_units[@]}"
  rm -r "$1/usr/lib/systemd/system-generators"
}

# make_image DIRECTORY DEPENDS NEWEST
make_image() {
  local root=$1/root
  rm -rf --one-file-system "$1"
  mkdir -p "$1"
  bootstrap "$root"
  cp --remove-destination /etc/resolv.conf /etc/hosts "$root/etc"
  printf '#!/bin/sh\nexit 101\n' | install -m 755 /dev/stdin "$root/usr/sbin/policy-rc.d"
  add_kernel "$root" "$1"
  add_libraries "$root" "$2"
  if $3; then
    add_suite "$root" sid
    apt_in "$root" install --target-release=sid "${runtime_packages[@]}"
  fi
  rm "$root/usr/sbin/policy-rc.d"
  configure "$root"
  mkfs.ext4 -q -O ^has_journal -d "$root" "$1/root.img" 4G >/dev/null
  rm -rf --one-file-system "$root"
  touch "$1/complete"
}

# need_image DEB NEWEST: sets `image` to the directory of an image in which that package can be
# installed. NEWEST is true for sid's runtimes. After a month the image is made again.
need_image() {
  local depends recipe lock name=$guest_release
  ! $2 || name=sid
  depends=$(dpkg-deb --field "$1" Depends)
  recipe=$(cat tests/node/{image.sh,guest/init,guest/node-test.service} - \
    <<<"$depends ${incident_packages[*]}" | cksum)
  image=${cache:?}/node/$name-${recipe%% *}
  mkdir -p "$cache/node"
  exec {lock}>"$image.lock"
  flock "$lock"
  if [[ ! -e $image/complete || -n $(find "$image/complete" -mtime +30) ]]; then
    need_packages cpio debian-archive-keyring e2fsprogs mmdebstrap systemd xz-utils
    say "making the guest's disk, with $name's runtimes"
    make_image "$image" "$depends" "$2"
  fi
  exec {lock}>&-
}
