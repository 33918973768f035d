#include "collectors/bpf/kernel_btf.h"

#include <fmt/core.h>

#include "base/files.h"
#include "tests/support/catch.h"

namespace cgmeter {
namespace {

/// All that a relocation can ask about a type.
std::string layout_of(const btf* types, uint32_t id) {
  if (id == 0) return "void";
  const btf_type* type = ::btf__type_by_id(types, id);
  std::string text =
      fmt::format("{} {} {}", type->info, ::btf__name_by_offset(types, type->name_off),
                  ::btf__resolve_size(types, id));
  if (btf_is_mod(type) || btf_is_typedef(type)) text += layout_of(types, type->type);
  if (btf_is_array(type)) text += layout_of(types, btf_array(type)->type);
  for (size_t i = 0; btf_is_composite(type) && i < btf_vlen(type); ++i) {
    const btf_member& member = btf_members(type)[i];
    text += fmt::format("({} {} {})", ::btf__name_by_offset(types, member.name_off), member.offset,
                        layout_of(types, member.type));
  }
  for (size_t i = 0; btf_is_enum(type) && i < btf_vlen(type); ++i) {
    const struct btf_enum& value = btf_enum(type)[i];
    text += fmt::format("({} {})", ::btf__name_by_offset(types, value.name_off), value.val);
  }
  return text;
}

std::string layout_by_name(const btf* types, const char* name, uint32_t kind) {
  const int id = ::btf__find_by_name_kind(types, name, kind);
  return id > 0 ? layout_of(types, static_cast<uint32_t>(id)) : "";
}

}  // namespace

TEST_CASE("the types for relocation are the kernel's, and few") {
  SKIP_UNLESS(path_exists("/sys/kernel/btf/vmlinux"), "the kernel has no BTF");
  const Btf program(::btf__new_empty(), ::btf__free);
  for (const char* name : {"task_struct", "cgroup___old", "no_such_type"})
    ::btf__add_struct(program.get(), name, 0);
  ::btf__add_enum(program.get(), "cgroup_subsys_id", 4);
  KernelBtf handle;
  const btf* kernel = handle.prepare_load().or_throw();
  CHECK(KernelBtf().prepare_load().or_throw() == kernel);

  const Btf chosen = types_for_relocation(*kernel, *program);
  for (const auto& [name, kind] : {std::pair{"task_struct", BTF_KIND_STRUCT},
                                   {"cgroup", BTF_KIND_STRUCT},
                                   {"cgroup_subsys_id", BTF_KIND_ENUM}}) {
    REQUIRE(layout_by_name(kernel, name, kind).size() > 100);
    CHECK(layout_by_name(chosen.get(), name, kind) == layout_by_name(kernel, name, kind));
  }
  CHECK(layout_by_name(chosen.get(), "inode", BTF_KIND_STRUCT).empty());
  CHECK(::btf__type_cnt(chosen.get()) < ::btf__type_cnt(kernel) / 20);
}

}  // namespace cgmeter
