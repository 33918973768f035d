#pragma once

#include <vector>

namespace cgmeter {

/// The CPUs that the calling thread may run on, sorted.
std::vector<int> thread_affinity();

/// Moves the calling thread to one of `cpus`. On failure errno says why.
[[nodiscard]] bool set_thread_affinity(const std::vector<int>& cpus);

/// Restores the calling thread's CPU affinity at the end of the scope.
class SavedAffinity {
 public:
  SavedAffinity() = default;
  SavedAffinity(const SavedAffinity&) = delete;
  SavedAffinity& operator=(const SavedAffinity&) = delete;
  ~SavedAffinity() { static_cast<void>(set_thread_affinity(cpus_)); }

  const std::vector<int>& cpus() const { return cpus_; }

 private:
  std::vector<int> cpus_ = thread_affinity();
};

}  // namespace cgmeter
