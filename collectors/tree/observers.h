#pragma once

#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "collectors/tree/cgroup.h"

namespace cgmeter {

/// Is notified about every cgroup, selected or not, on the event loop's thread.
class CgroupObserver {
 public:
  CgroupObserver() = default;
  CgroupObserver(const CgroupObserver&) = delete;
  CgroupObserver& operator=(const CgroupObserver&) = delete;
  virtual ~CgroupObserver() = default;

  /// Parents come before their children.
  virtual void added(const Cgroup& /*cgroup*/) {}
  /// `file` was written, or the kernel signalled a change in the file (see CgroupTree::subscribe).
  /// An empty `file` means that anything may have changed, such as which hierarchies have the
  /// cgroup, or whether the cgroup is selected.
  virtual void changed(const Cgroup& /*cgroup*/, std::string_view /*file*/) {}
  /// Cgroup::container and Cgroup::identity have been replaced. This may come before added().
  virtual void named(const Cgroup& /*cgroup*/) {}
  /// The OOM killer has killed processes that are attributed to this cgroup (see owner_of()). The
  /// cgroup may already have been removed.
  virtual void killed(const Cgroup& /*cgroup*/, uint64_t /*kills*/) {}
  /// The cgroup's files can't be read any more, but Cgroup::parent is still set. Children come
  /// before their parents.
  virtual void removed(const Cgroup& /*cgroup*/) {}
  /// The bytes that the observer holds for a removed cgroup until forget(). A few fixed fields need
  /// not be counted.
  virtual size_t lingering_bytes(const Cgroup& /*cgroup*/) const { return 0; }
  /// Called after removed(), when the cgroup has finished lingering (being exported after its
  /// removal) and the Cgroup is about to be destroyed.
  virtual void forget(const Cgroup& /*cgroup*/) {}
};

/// Forwards each notification to the observers, in the order in which the observers were added.
/// After forwarding removed() or forget(), erases the cgroup from each PerCgroup and CgroupSet
/// whose Until has been reached.
class CgroupObservers final : public CgroupObserver {
 public:
  /// The observer must outlive all later notifications. Don't call this during a notification.
  void add(CgroupObserver& observer) { observers_.push_back(&observer); }

  void added(const Cgroup& cgroup) override;
  void changed(const Cgroup& cgroup, std::string_view file) override;
  void named(const Cgroup& cgroup) override;
  void killed(const Cgroup& cgroup, uint64_t kills) override;
  void removed(const Cgroup& cgroup) override;
  size_t lingering_bytes(const Cgroup& cgroup) const override;
  void forget(const Cgroup& cgroup) override;

 private:
  template <typename Container>
  friend class SelfErasing;

  std::vector<CgroupObserver*> observers_;
  std::vector<CgroupObserver*> containers_;
};

/// How long the state about a cgroup is kept: until CgroupObserver::removed() or forget() has
/// reached every observer.
enum class Until { removed, forgotten };

/// A map or set keyed by `const Cgroup*`. A cgroup's entry is erased automatically at the point
/// that Until names, so that no key dangles.
template <typename Container>
class SelfErasing final : public Container, private CgroupObserver {
 public:
  /// `observers` must outlive this container.
  SelfErasing(CgroupObservers& observers, Until until) : observers_(observers), until_(until) {
    observers_.containers_.push_back(this);
  }
  ~SelfErasing() override {
    std::erase(observers_.containers_, static_cast<CgroupObserver*>(this));
  }

 private:
  void removed(const Cgroup& cgroup) override {
    if (until_ == Until::removed) this->erase(&cgroup);
  }
  void forget(const Cgroup& cgroup) override { this->erase(&cgroup); }

  CgroupObservers& observers_;
  Until until_;
};

template <typename State>
using PerCgroup = SelfErasing<std::unordered_map<const Cgroup*, State>>;
using CgroupSet = SelfErasing<std::unordered_set<const Cgroup*>>;

}  // namespace cgmeter
