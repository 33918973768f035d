#pragma once

#include <map>

#include "collectors/runtime/runtimes.h"
#include "collectors/tree/collector.h"

namespace cgmeter {

/// Lets collectors read the container runtimes' files. A rootless user can make those files costly
/// to read, so the CPU time of each user's reads is charged to a separate CpuAccount of the
/// CpuBudget.
class RuntimeReads {
 public:
  static constexpr std::chrono::milliseconds kUsersBurst{200};

  explicit RuntimeReads(const CollectorContext& context)
      : context_(context), files_(context.settings.paths.rootfs, context.mount_table) {}

  RuntimeSearch search(uid_t user = 0) { return {files_, context_.settings.runtime, user}; }

  /// Runs `read`, unless the user's account is exhausted. Root's reads are not charged. Returns
  /// whether `read` was run.
  template <typename Work>
  bool within_budget(uid_t user, Work&& read) {
    CpuAccount* account = nullptr;
    if (user != 0)
      account = &accounts_.try_emplace(user, context_.loop.cpu_budget(), kUsersBurst).first->second;
    if (account != nullptr && account->is_exhausted()) {
      context_.faults.count(Fault::runtime_state,
                            {EBUSY, "the runtime's files of user " + std::to_string(user) +
                                        " take too long to read; leaving out some of its series"});
      return false;
    }
    std::optional<CpuMeter> meter;
    if (account != nullptr) meter.emplace(account);
    read();
    return true;
  }

  /// Reports the search's failure as a fault if the failure is transient, and returns whether it
  /// was reported. A malformed file is not reported, because Podman's database may have been copied
  /// during a write.
  bool report_transient_failure(const RuntimeSearch& search) {
    if (!search.failure || !is_transient(*search.failure)) return false;
    context_.faults.report(Fault::runtime_state, *search.failure);
    return true;
  }

 private:
  const CollectorContext& context_;
  HostFiles files_;
  std::map<uid_t, CpuAccount> accounts_;
};

}  // namespace cgmeter
