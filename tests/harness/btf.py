"""This kernel's BTF, as another compiler or configuration would have written it."""

import struct
from pathlib import Path

import pytest

VMLINUX = Path("/sys/kernel/btf/vmlinux")
_ARRAY, _STRUCT = 3, 4
# The bytes that follow a btf_type, by its kind: once, and for each member.
_FIXED = {1: 4, _ARRAY: 12, 14: 4, 17: 4}
_PER_MEMBER = {_STRUCT: 12, 5: 12, 6: 8, 13: 8, 15: 12, 19: 12}


class KernelTypes:
    def __init__(self):
        if not VMLINUX.exists():
            pytest.skip("the kernel has no BTF")
        whole = VMLINUX.read_bytes()
        header, types, types_size, strings, strings_size = struct.unpack_from("5I", whole, 4)
        self._magic = whole[:4]
        self._types = bytearray(whole[header + types:][:types_size])
        self._strings = whole[header + strings:][:strings_size]
        self._offsets = [None]  # by type ID
        offset = 0
        while offset < types_size:
            self._offsets.append(offset)
            _, kind, members = self._head(offset)
            offset += 12 + _FIXED.get(kind, 0) + _PER_MEMBER.get(kind, 0) * members

    def _head(self, offset):
        name, info = struct.unpack_from("II", self._types, offset)
        return name, info >> 24 & 0x1F, info & 0xFFFF

    def _is_named(self, offset, name):
        return self._strings.startswith(name.encode() + b"\0", self._head(offset)[0])

    def _member(self, structure, name):
        """The offset of its btf_member, or None."""
        for offset in self._offsets[1:]:
            _, kind, members = self._head(offset)
            if kind == _STRUCT and self._is_named(offset, structure):
                return next((member for member in range(offset + 12, offset + 12 + 12 * members, 12)
                             if self._is_named(member, name)), None)
        return None

    def _add_array(self, element, index, length):
        self._offsets.append(len(self._types))
        self._types += struct.pack("6I", 0, _ARRAY << 24, 0, element, index, length)
        return len(self._offsets) - 1

    def reshape(self, structure, name, rows):
        """Gives an array that many rows. With None it has one dimension, as older pahole writes."""
        member = self._member(structure, name)
        element, length = struct.unpack_from("I", self._types, member + 4)[0], 1
        while self._head(self._offsets[element])[1] == _ARRAY:
            element, index, count = struct.unpack_from("3I", self._types,
                                                       self._offsets[element] + 12)
            length *= count
        array = self._add_array(element, index, length // (rows or 1))
        if rows:
            array = self._add_array(array, index, rows)
        struct.pack_into("I", self._types, member + 4, array)

    def hide(self, structure, *names):
        """As if the kernel was built without these members."""
        for member in filter(None, (self._member(structure, name) for name in names)):
            struct.pack_into("I", self._types, member, len(self._strings))
            self._strings += f"hidden_{member}\0".encode()

    def prefix(self, directory):
        """The command that shows these types to the command after it."""
        size = len(self._types)
        header = self._magic + struct.pack("5I", 24, 0, size, size, len(self._strings))
        (directory / "vmlinux").write_bytes(header + self._types + self._strings)
        return ["unshare", "--mount", "sh", "-ec", f'mount --bind "$0" {VMLINUX}; exec "$@"',
                str(directory / "vmlinux")]
