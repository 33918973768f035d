#pragma once

#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include <memory>
#include <string>

#include "base/fd.h"
#include "base/result.h"

namespace cgmeter {

using Btf = std::unique_ptr<btf, void (*)(btf*)>;

/// The running kernel's BTF, which takes several MiB. All the handles that exist at one time share
/// one copy, which is read when it is first needed. So code that loads several programs keeps a
/// handle meanwhile. All handles must be used on one thread.
class KernelBtf {
 public:
  KernelBtf();

  /// Reads the BTF, unless it has been read. Fails if that, or loading a program afterwards, would
  /// exceed this process's memory limit, at which the kernel would kill the process.
  Result<const btf*> prepare_load();

 private:
  std::shared_ptr<Btf> shared_;
};

/// The kernel's types that a program's CO-RE relocations can refer to: those with the name of one
/// of the program's types, and the types that those contain. Every pointer is a `void*`, as no
/// relocation follows a pointer. The types have new IDs.
///
/// libbpf searches the whole target BTF once for each of the program's types. In the kernel's
/// 150,000 types those searches take about as long as the verifier. Returns null without memory.
Btf types_for_relocation(const btf& kernel, const btf& program);

/// The file for libbpf's btf_custom_path. libbpf takes the path when it opens a program, and reads
/// the file when it loads the program.
///
/// The file is a memfd. It is the kernel's whole BTF if this process has no /proc, may not call
/// memfd_create(), or has a limit on the size of files, past which a write would raise SIGXFSZ.
class RelocationFile {
 public:
  RelocationFile();

  const char* path() const { return path_.c_str(); }
  /// Writes the types_for_relocation() of an opened program. Returns 0 or an errno.
  [[nodiscard]] int fill(const btf& kernel, const bpf_object* program) const;

 private:
  Fd memfd_;
  std::string path_;
};

}  // namespace cgmeter
