#include "collectors/bpf/kernel_btf.h"

#include <fmt/core.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>
#include <span>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "collectors/kernel/own_memory.h"

namespace cgmeter {
namespace {

constexpr const char* kKernelBtfPath = "/sys/kernel/btf/vmlinux";

/// The type's name without a "___SUFFIX". Empty unless a relocation can begin at such a type.
std::string_view relocatable_name(const btf& types, uint32_t id) {
  const btf_type* type = ::btf__type_by_id(&types, id);
  if (!btf_is_composite(type) && !btf_is_any_enum(type) && !btf_is_typedef(type)) return {};
  const std::string_view name = ::btf__name_by_offset(&types, type->name_off);
  return name.substr(0, name.find("___", 1));
}

/// Copies types, each after the types that it contains.
class TypeCopier {
 public:
  TypeCopier(const btf& from, btf& to) : from_(from), to_(to) {}

  /// Returns the copy's ID. 0 is `void`.
  uint32_t copy(uint32_t id) {
    if (const auto known = copies_.find(id); known != copies_.end()) return known->second;
    const btf_type* original = ::btf__type_by_id(&from_, id);
    for (const uint32_t* contained : references_in(original)) copy(*contained);
    const int added =
        btf_is_ptr(original) ? ::btf__add_ptr(&to_, 0) : ::btf__add_type(&to_, &from_, original);
    has_failed_ |= added < 0;
    if (has_failed_) return copies_[id] = 0;
    // btf__add_type() leaves the original's IDs in the copy.
    for (uint32_t* contained : references_in(::btf__type_by_id(&to_, static_cast<uint32_t>(added))))
      *contained = copies_.at(*contained);
    return copies_[id] = static_cast<uint32_t>(added);
  }

  bool has_failed() const { return has_failed_; }

 private:
  /// The fields that hold the IDs of the types that `type` contains.
  static std::vector<uint32_t*> references_in(const btf_type* type) {
    if (btf_is_array(type)) return {&btf_array(type)->type, &btf_array(type)->index_type};
    if (btf_is_mod(type) || btf_is_typedef(type)) return {&const_cast<btf_type*>(type)->type};
    std::vector<uint32_t*> fields;
    for (btf_member& member :
         std::span(btf_members(type), btf_is_composite(type) ? btf_vlen(type) : 0U))
      fields.push_back(&member.type);
    return fields;
  }

  const btf& from_;
  btf& to_;
  std::unordered_map<uint32_t, uint32_t> copies_{{0, 0}};
  bool has_failed_ = false;
};

// glibc would keep the freed memory whenever a later allocation lies above it in the heap.
void free_and_trim(btf* types) {
  ::btf__free(types);
  ::malloc_trim(0);
}

}  // namespace

KernelBtf::KernelBtf() {
  static std::weak_ptr<Btf> of_process;
  shared_ = of_process.lock();
  if (!shared_) of_process = shared_ = std::make_shared<Btf>(nullptr, free_and_trim);
}

Result<const btf*> KernelBtf::prepare_load() {
  // libbpf reads the file again to find where a tracing program attaches, and perhaps once more as
  // the RelocationFile. Each read briefly has a second copy of its buffer.
  const uint64_t copies = *shared_ ? 3 : 4;
  constexpr uint64_t kOtherBytes = uint64_t{3} << 20;  // the indexes of the types
  std::error_code absent;
  const uint64_t needed = copies * std::filesystem::file_size(kKernelBtfPath, absent) + kOtherBytes;
  if (const auto memory = read_own_memory(); memory && !absent && needed > memory->room) {
    return Error{ENOMEM,
                 fmt::format("loading the BPF program takes {} MiB, and the memory limit leaves {}",
                             (needed >> 20) + 1, memory->room >> 20),
                 "raise the memory limit"};
  }
  if (*shared_) return shared_->get();
  shared_->reset(::btf__parse(kKernelBtfPath, nullptr));
  if (!*shared_) return system_error(errno, "can't load the BPF program");
  ::malloc_trim(0);
  return shared_->get();
}

Btf types_for_relocation(const btf& kernel, const btf& program) {
  std::unordered_set<std::string_view> names;
  for (uint32_t id = 1; id < ::btf__type_cnt(&program); ++id)
    names.insert(relocatable_name(program, id));
  Btf chosen(::btf__new_empty(), ::btf__free);
  if (!chosen) return chosen;
  TypeCopier copier(kernel, *chosen);
  for (uint32_t id = 1, count = ::btf__type_cnt(&kernel); id < count; ++id) {
    const std::string_view name = relocatable_name(kernel, id);
    if (!name.empty() && names.contains(name)) copier.copy(id);
  }
  if (copier.has_failed()) chosen.reset();
  return chosen;
}

RelocationFile::RelocationFile()
    : memfd_(::memfd_create("cgmeter-btf", MFD_CLOEXEC)),
      path_(fmt::format("/proc/self/fd/{}", memfd_.get())) {
  rlimit file_size{};
  ::getrlimit(RLIMIT_FSIZE, &file_size);
  if (file_size.rlim_cur == RLIM_INFINITY && ::access(path(), R_OK) == 0) return;
  memfd_ = Fd();
  path_ = kKernelBtfPath;
}

int RelocationFile::fill(const btf& kernel, const bpf_object* program) const {
  if (!memfd_) return 0;
  const Btf types = types_for_relocation(kernel, *::bpf_object__btf(program));
  uint32_t size = 0;
  const void* bytes = types ? ::btf__raw_data(types.get(), &size) : nullptr;
  if (bytes == nullptr) return ENOMEM;
  errno = ENOMEM;  // for a short write
  return ::write(memfd_.get(), bytes, size) == size ? 0 : errno;
}

}  // namespace cgmeter
