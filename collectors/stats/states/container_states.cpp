#include "collectors/stats/states/container_states.h"

#include <algorithm>

#include "collectors/runtime/cgroup_path.h"
#include "collectors/runtime/export.h"
#include "collectors/tree/selector.h"

namespace cgmeter {
namespace {

using RunState = ContainerStatus::State;

/// The least time for which a container is still followed if it has no cgroup but has not exited,
/// as between restarts. Docker waits at most a minute before a restart.
constexpr std::chrono::minutes kLongestRestart{5};
constexpr std::chrono::seconds kListingPause{10};

/// The part of an identity that the series and the filters need. The labels lack Docker's restart
/// count, which changes with each run.
std::shared_ptr<const Identity> labels_only(const Identity& whole, const std::string& name) {
  return std::make_shared<const Identity>(
      Identity{.id = whole.id,
               .name = name,
               .kind = whole.kind,
               .labels = whole.across_restarts ? whole.across_restarts->labels : whole.labels});
}

/// Estimates the memory that one followed container takes, including the copies of its labels in a
/// reading.
size_t bytes_to_follow(const Identity& identity) {
  return 1024 + 5 * identity.labels.key().size();
}

}  // namespace

void ContainerStates::named(const Cgroup& cgroup) {
  const Container* container = cgroup.container.get();
  if (container == nullptr || container->status_file.empty() || belongs_to_pod(cgroup) ||
      cgroup.parent->role.kind == CgroupRole::pod)
    return;
  const Key key{delegated_user(cgroup.id), cgroup.role.id};
  const auto [entry, is_new] = followed_.try_emplace(key);
  FollowedContainer& followed = entry->second;
  if (followed.cgroup != nullptr) return;
  followed.cgroup = &cgroup;
  followed.identity.reset();
  followed.has_inferred_id = false;
  followed.file = {{container->status_file, key.first}};
  if (container->has_default_parent && key.first == 0) docker_example_ = {cgroup.id, key.second};
  if (is_new) return;
  // A runtime makes the cgroup before it records the new run. So this is the last chance to read
  // the previous run's exit code, and its restart count before a user's start resets the count.
  RuntimeSearch search = context_.runtimes.search(key.first);
  StatusReader reader(search);
  context_.runtimes.within_budget(key.first, [&] { read_status(reader, key, followed); });
}

void ContainerStates::removed(const Cgroup& cgroup) {
  if (cgroup.role.kind != CgroupRole::container) return;
  const auto entry = followed_.find({delegated_user(cgroup.id), cgroup.role.id});
  if (entry == followed_.end() || entry->second.cgroup != &cgroup) return;
  FollowedContainer& followed = entry->second;
  followed.cgroup = nullptr;
  followed.identity = labels_only(*cgroup.identity, cgroup.container->name);
  followed.ended = std::chrono::system_clock::now();
  // Trim here too, so that the limits on the number and the memory of ended containers hold even if
  // nobody scrapes.
  bytes_since_trim_ += bytes_to_follow(*followed.identity);
  if (++ends_since_trim_ < kMaxEnded &&
      bytes_since_trim_ < context_.settings.memory.exited_containers)
    return;
  read_all();
  trim();
}

void ContainerStates::collect(const Scrape& scrape) {
  read_all();
  list_ended();
  trim();
  for (const CgroupSamples& samples : scrape.cgroups) {
    const Cgroup& cgroup = samples.cgroup;
    if (!cgroup.container || cgroup.container->status_file.empty()) continue;
    const auto entry = followed_.find({delegated_user(cgroup.id), cgroup.role.id});
    if (entry == followed_.end() || entry->second.cgroup != &cgroup) continue;
    entry->second.exported_in = scrape.number;
    entry->second.add_samples(scrape.reading, samples.subject, {});
  }
  for (const auto& [key, followed] : followed_) {
    if (followed.exported_in == scrape.number || !is_selected(followed)) continue;
    // The container is not a subject of this reading: it has no cgroup, or its cgroup appeared
    // after the reading began. So its samples go on the machine's subject, with the container's
    // labels.
    const auto identity = followed.cgroup != nullptr ? labels_only(*followed.cgroup->identity, {})
                                                     : followed.identity;
    followed.add_samples(scrape.reading, scrape.reading.machine(), identity->labels);
  }
}

bool ContainerStates::read_status(StatusReader& reader, const Key& key,
                                  FollowedContainer& container) {
  using enum StatusReader::Outcome;
  ContainerStatus fresh;
  const StatusReader::Outcome outcome = reader.update(container.file, key.second, fresh);
  container.is_readable = outcome == changed || outcome == unchanged;
  if (outcome != changed) return outcome != removed;
  container.accept(std::move(fresh));
  const bool is_renamed = container.identity && key.first == 0 &&
                          is_docker_status(container.file) &&
                          container.identity->name != container.status.name;
  if (is_renamed) {
    if (auto renamed = describe(key.second, container, container.identity->id))
      container.identity = std::move(renamed);
  }
  return true;
}

void ContainerStates::read_all() {
  for (auto entry = followed_.begin(); entry != followed_.end();) {
    const uid_t user = entry->first.first;
    RuntimeSearch search = context_.runtimes.search(user);
    StatusReader reader(search);
    bool has_budget = true;
    while (entry != followed_.end() && entry->first.first == user) {
      FollowedContainer& followed = entry->second;
      followed.is_readable = false;
      bool exists = true;
      has_budget = has_budget && context_.runtimes.within_budget(user, [&] {
        exists = read_status(reader, entry->first, followed);
      });
      entry = exists || followed.cgroup != nullptr ? std::next(entry) : followed_.erase(entry);
    }
    context_.runtimes.report_transient_failure(search);
  }
}

void ContainerStates::list_ended() {
  const Time now = std::chrono::system_clock::now();
  if (listed_at_ && std::chrono::abs(now - *listed_at_) < kListingPause) return;
  RuntimeSearch search = context_.runtimes.search();
  const EndedSearch wanted{
      now - std::max<Clock::duration>(context_.settings.runtime.keep_exited, kLongestRestart),
      [&](const std::string& id) {
        return followed_.contains({0, id});
      }};
  // Successive listings overlap by kListingPause, because a file's mtime comes from a coarse clock,
  // and is earlier than the rename that makes the file visible.
  std::vector<EndedContainer> found = list_ended_in_docker(
      search, wanted, listed_at_ ? *listed_at_ - kListingPause : wanted.finished_since);
  // Podman is listed only once. Every container that Podman records as exited has had a cgroup, so
  // later ones are found through their cgroups.
  if (!listed_at_)
    std::ranges::move(list_ended_in_podman(search, wanted), std::back_inserter(found));
  std::ranges::sort(found, std::greater(), [](const EndedContainer& each) {
    return std::pair(each.status.exit_code != 0, each.status.finished);
  });
  found.resize(std::min(found.size(), kMaxEnded));
  for (EndedContainer& ended : found) {
    adopt(std::move(ended));
    context_.run_urgent_work();
  }
  if (!context_.runtimes.report_transient_failure(search)) listed_at_ = now;
}

void ContainerStates::adopt(EndedContainer ended) {
  FollowedContainer followed{.file = std::move(ended.file), .is_readable = true};
  followed.accept(std::move(ended.status));
  followed.identity = describe(ended.id, followed);
  if (followed.identity && is_selected(followed))
    followed_.try_emplace({0, ended.id}, std::move(followed));
}

std::shared_ptr<const Identity> ContainerStates::describe(const std::string& id,
                                                          FollowedContainer& container,
                                                          std::string path) {
  const Settings& settings = context_.settings;
  RuntimeSearch search = context_.runtimes.search();
  const bool is_docker = is_docker_status(container.file);
  const auto found = is_docker ? find_in_docker(search, id) : find_in_podman(search, id);
  if (!found || found->database_unreadable) return nullptr;
  if (path.empty()) path = cgroup_of_bundle(found->state.cgroups_path);
  if (path.empty() && is_docker) {
    path = default_docker_cgroup(id);
    container.has_inferred_id =
        docker_example_.first.empty() || !found->state.container.has_default_parent;
  }
  Cgroup cgroup{.id = path, .role = classify_cgroup(path), .depth = 1};
  if (cgroup.role.id != id || classify_cgroup(parent_cgroup(path)).kind == CgroupRole::pod)
    return nullptr;
  cgroup.container = std::make_shared<Container>(export_container(found->state, settings.runtime));
  return labels_only(*make_identity(cgroup, settings.metrics.dropped_labels),
                     cgroup.container->name);
}

// Guesses the cgroup path of a Docker container. dockerd's cgroup settings may be on its command
// line and not in a file, so another container's path is the best evidence. Without such a
// container, assumes dockerd's defaults: the systemd driver on cgroup v2 under systemd, and
// otherwise /docker.
std::string ContainerStates::default_docker_cgroup(const std::string& id) const {
  if (auto [path, other_id] = docker_example_; !path.empty())
    return path.replace(path.rfind(other_id), other_id.size(), id);
  const bool by_systemd =
      context_.files.mounts().layout() == "v2" && context_.tree.find("/system.slice") != nullptr;
  return cgroup_of_bundle(docker_cgroups_path(by_systemd ? "system.slice" : "/docker", id));
}

void ContainerStates::trim() {
  const Time now = std::chrono::system_clock::now();
  const Clock::duration keep_exited = context_.settings.runtime.keep_exited;
  std::vector<decltype(followed_)::iterator> ended;
  for (auto entry = followed_.begin(); entry != followed_.end();) {
    const FollowedContainer& followed = entry->second;
    const Clock::duration kept_for = followed.status.state == RunState::exited
                                         ? keep_exited
                                         : std::max<Clock::duration>(keep_exited, kLongestRestart);
    if (followed.cgroup == nullptr && now - followed.ended > kept_for) {
      entry = followed_.erase(entry);
      continue;
    }
    if (followed.cgroup == nullptr) ended.push_back(entry);
    ++entry;
  }
  // Rank root's containers first, then those that failed or have not exited, then the most recent.
  // So neither rootless containers nor a stream of successful jobs can evict a crashed container of
  // root's.
  std::ranges::sort(ended, std::greater(), [](const auto& entry) {
    const auto& [key, followed] = *entry;
    const ContainerStatus& status = followed.status;
    const bool is_trouble = status.state != RunState::exited ||
                            (status.exit_code != 0 && !followed.stop_requested().value_or(false));
    return std::tuple(key.first == 0, is_trouble, followed.ended);
  });
  size_t bytes = 0;
  for (size_t i = 0; i < ended.size(); ++i) {
    bytes += bytes_to_follow(*ended[i]->second.identity);
    if (i >= kMaxEnded || bytes > context_.settings.memory.exited_containers)
      followed_.erase(ended[i]);
  }
  ends_since_trim_ = bytes_since_trim_ = 0;
}

bool ContainerStates::is_selected(const FollowedContainer& container) const {
  if (container.cgroup != nullptr) return container.cgroup->selected;
  // An include or exclude pattern may be meant to hide this container, and would fail to do so if
  // the inferred cgroup path is wrong. So leave the container out.
  if (container.has_inferred_id && context_.selector.has_patterns()) return false;
  return context_.selector.selects(*container.identity);
}

}  // namespace cgmeter
