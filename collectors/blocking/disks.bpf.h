// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// Times each disk's requests, and decides how much of a wait for I/O a neighbour has caused.
//
// How much  Each disk has a baseline latency, or "floor", for reads, for writes and for cache
//           flushes: what such a request takes when the disk is uncontended. Only the part of a
//           wait above 1.5 times the floor is attributed to neighbours. So workloads that merely
//           overlap on a fast disk are not blamed for each other's waits.
// Who       Each disk has "scores": decaying sums of the work and the latency of each recent user
//           (a workload that issued requests). The excess wait is split by the users' shares of
//           the work, and the victim's own share is attributed to nobody. Each user's part is then
//           scaled by the fraction of the time in which that user had a request in flight. So a
//           workload that writes a log now and then is not blamed for a disk that is simply slow.
//
// A wait is the time that a thread sleeps, and not the latency of the thread's own request. So
// waits for a free request, for the journal and for a cache flush are covered too.
#pragma once

#include "collectors/blocking/owners.bpf.h"
#include "collectors/bpf/block.bpf.h"

enum {
  DISK_SET_BITS = 6,
  DISK_USERS = 8,
  HALF_LIFE_BITS = 27,  // the scores halve every 134 ms
  // Work is measured in sectors. Each request counts as its size plus this fixed cost.
  SECTORS_FOR_REQUEST = 64,
  MAX_SECTORS_FOR_FLOOR = 128,  // requests of a larger mean size can't raise a floor
  // Caps on a disk's initial floors, in ns, because the disk may be saturated when it is first
  // seen. A floor then falls towards the lowest latency that is observed.
  HIGHEST_FIRST_FLOOR = 1000 * 1000,
  HIGHEST_FIRST_FLUSH_FLOOR = 5 * 1000 * 1000,
};

// CPUs update this struct without a lock. A lost update only makes the scores a little less exact.
struct disk {
  __u64 key;                      // the kernel's dev_t
  __u64 updated_at;               // CLOCK_MONOTONIC
  __u32 floors[DISK_OPERATIONS];  // ns; 0 until the first such request completes
  __u32 users[DISK_USERS];        // each a workload's ID, or IN_OTHER_CGROUP
  __u32 work[DISK_USERS];         // in sectors
  __u32 latency[DISK_USERS];      // summed, in µs
};

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __type(key, __u32);
  __type(value, struct disk[RECORDS_IN_SET]);
  __uint(max_entries, 1 << DISK_SET_BITS);
} disks SEC(".maps");

static __always_inline struct disk* slot_for_disk(__u64 device) {
  return FIND_OR_OLDEST(disks, DISK_SET_BITS, struct disk, device, updated_at);
}

static __always_inline struct disk* find_disk(__u64 device) {
  struct disk* disk = slot_for_disk(device);
  return disk && device && disk->key == device ? disk : 0;
}

// Estimates the fraction of the recent time in which the user at index `user` had a request in
// flight, in 1024ths.
static __always_inline __u64 in_flight_fraction(const struct disk* disk, __u64 user) {
  const __u64 window_ns = (1 << HALF_LIFE_BITS) + disk->updated_at % (1 << HALF_LIFE_BITS);
  return smaller((__u64)disk->latency[user] * 1000 * 1024 / window_ns, 1024);
}

// Returns the fraction of the victim's excess wait on this disk that is attributed to the user at
// index `user`, in 65536ths.
GLOBAL blame_share_of(__u64 device, __u64 user, __u32 victim_id) {
  const struct disk* disk = find_disk(device);
  if (!disk || user >= DISK_USERS || !disk->work[user] || disk->users[user] == victim_id) return 0;
  __u64 all_work = 1;
  for (int i = 0; i < DISK_USERS; ++i) all_work += disk->work[i];
  return (__u64)disk->work[user] * 64 * in_flight_fraction(disk, user) / all_work;
}

// Splits the excess part of the victim's delay among the disk's other users. `amount` is the
// measured time, and `floors` is what the same requests would take on an uncontended disk, both in
// ns.
GLOBAL blame_users(__u64 device, __u32 victim_id, __u64 harm, __u64 amount, __u64 floors) {
  const struct disk* disk = find_disk(device);
  const __u64 usual = floors * 3 / 2;
  if (!disk || amount <= usual) return 0;
  for (__u64 user = 0; user < DISK_USERS; ++user) {
    const __u64 fault = (__u32)blame_share_of(device, user, victim_id);
    if (fault) blame(victim_id, harm, disk->users[user], (amount - usual) * fault >> 16);
  }
  return 0;
}

// Blames the neighbours for their part of `count` I/O sleeps, which took `amount` ns in all. The
// last of them has just ended or been settled. `is_sync` is set for sleeps in fsync() or a similar
// system call. If the victim has a blk-throttle limit, `amount` is capped at the requests' own
// latency, so that no neighbour is blamed for the time that the limit held a bio back.
GLOBAL blame_for_io_wait(__u32 victim_id, __u64 amount, __u64 count, __u64 is_sync) {
  const struct blocking_account* account = account_of(victim_id);
  if (!account) return 0;
  const __u64 device = account->latest_device;
  const struct disk* disk = find_disk(device);
  if (!disk || disk->updated_at + amount + 2 * FLUSH_PAUSE_NS < bpf_ktime_get_ns()) return 0;
  __u64 floor = disk->floors[DISK_WRITE];
  if (is_sync || account->latest_operation == DISK_FLUSH) {
    floor += disk->floors[DISK_FLUSH];
  } else if (account->latest_operation == DISK_READ) {
    floor = disk->floors[DISK_READ];
  }
  if (account->throttled_latency_us)
    amount = smaller(amount, count * account->throttled_latency_us * 1000);
  return blame_users(device, victim_id, HARM_IO_WAIT, amount, count * floor);
}

// Decays the disk's scores up to `now`, and creates the disk's record if there is none.
// `started_at` is when the requests that have just completed began. If they began less than a
// half-life after the last update, the disk has been stalled and not idle, so the scores are halved
// at most once.
GLOBAL age_scores(__u64 device, __u64 now, __u64 started_at) {
  struct disk* disk = slot_for_disk(device);
  if (!disk) return 0;
  if (disk->key != device) *disk = (struct disk){device, now};
  if (now <= disk->updated_at) return 0;
  __u64 shift = (now >> HALF_LIFE_BITS) - (disk->updated_at >> HALF_LIFE_BITS);
  shift = smaller(shift, started_at < disk->updated_at + (1 << HALF_LIFE_BITS) ? 1 : 31);
  disk->updated_at = now;
  for (int i = 0; shift && i < DISK_USERS; ++i) {
    disk->work[i] >>= shift;
    disk->latency[i] >>= shift;
  }
  return 0;
}

// Adds to the user's scores. A new user replaces the user with the least work. Returns whether the
// disk is uncontended: the other users have lately had almost no requests in flight, and this user
// has not had many in flight at once.
GLOBAL add_to_scores(__u64 device, __u32 user_id, __u64 work, __u64 latency_us) {
  enum { HIGHEST_SCORE = 1U << 31 };
  struct disk* disk = find_disk(device);
  if (!disk) return 0;
  __u64 place = 0, least_work = ~0ULL, others_latency = 0;
  for (__u64 i = 0; i < DISK_USERS; ++i) {
    // 1 for another user, 0 for this user. Computed without a branch, because the verifier would
    // explore every combination of the branches in this loop.
    __u64 is_other = ((__u64)(disk->users[i] ^ user_id) + 0xFFFFFFFF) >> 32;
    barrier_var(is_other);
    others_latency += disk->latency[i] * is_other;
    const __u64 rank = (disk->work[i] + 1ULL) * is_other;
    if (rank >= least_work) continue;
    least_work = rank;
    place = i;
  }
  barrier_var(place);
  place %= DISK_USERS;
  if (disk->users[place] != user_id) {
    disk->users[place] = user_id;
    disk->work[place] = disk->latency[place] = 0;
  }
  disk->work[place] = smaller(disk->work[place] + work, HIGHEST_SCORE);
  disk->latency[place] = smaller(disk->latency[place] + latency_us, HIGHEST_SCORE);
  return others_latency + disk->latency[place] / 2 < (1 << HALF_LIFE_BITS) / 1000 &&
         others_latency < (1 << HALF_LIFE_BITS) / 1000 / 16;
}

// Moves the floor 1/2 of the way down to a lower latency, or 1/16 of the way up to a higher one.
// The caller sets `may_rise` only for small requests on an uncontended disk, so that saturation
// never becomes the baseline, however long it lasts.
GLOBAL update_floor(__u64 device, __u64 operation, __u64 latency, __u64 may_rise) {
  struct disk* disk = find_disk(device);
  if (!disk || operation >= DISK_OPERATIONS || !latency) return 0;
  __u32* floor = &disk->floors[operation];
  if (!*floor) {
    *floor =
        smaller(latency, operation == DISK_FLUSH ? HIGHEST_FIRST_FLUSH_FLOOR : HIGHEST_FIRST_FLOOR);
  } else if (latency < *floor) {
    *floor -= (*floor - latency) / 2;
  } else if (may_rise) {
    *floor += (latency - *floor) / 16;
  }
  return 0;
}

// Packs a dev_t and a disk_operation into a value for tally.item.
static __always_inline __u64 item_of_requests(__u32 device, __u32 operation) {
  return (__u64)device * 4 + operation;
}

GLOBAL add_disk_use(__u32 workload_id, __u32 device, __u64 operation, __u64 latency) {
  struct blocking_account* account = account_of(workload_id);
  if (!account || operation >= DISK_FLUSH) return 0;
  for (int i = 0; i < DISKS_OF_WORKLOAD; ++i) {
    struct disk_use* use = &account->disks[i];
    if (!use->device) use->device = device;
    if (use->device != device) continue;
    __sync_fetch_and_add(&use->latency[operation], latency);
    break;
  }
  return 0;
}

GLOBAL has_io_limit(__u64 bio_address) {
  const struct bio* bio = (void*)bio_address;
  if (!bpf_core_field_exists(bio->bi_blkg)) return 0;
  const struct throtl_grp* policy = throttler_of(BPF_CORE_READ(bio, bi_blkg));
  const struct throtl_grp___before_6_1* older = (void*)policy;
  if (!policy) return 0;
  if (bpf_core_field_exists(older->has_rules))
    return BPF_CORE_READ(older, has_rules[0]) || BPF_CORE_READ(older, has_rules[1]);
  if (!bpf_core_field_exists(policy->has_rules_bps)) return 0;
  return BPF_CORE_READ(policy, has_rules_bps[0]) || BPF_CORE_READ(policy, has_rules_bps[1]) ||
         BPF_CORE_READ(policy, has_rules_iops[0]) || BPF_CORE_READ(policy, has_rules_iops[1]);
}

// Flushes the tally that `workload_id` and `item` hash to, into the disk's scores and floors and
// into the account of the tally's workload. After a hash collision that is another workload or
// item. `bio_address` is the bio of the tally's latest request if that request is completing now,
// and otherwise 0.
GLOBAL flush_requests(__u32 workload_id, __u64 item, __u64 bio_address, __u64 now) {
  struct hook_state* state = state_of_hook(HOOK_REQUEST);
  if (!state) return 0;
  const struct tally* tally = slot_for_tally(state, workload_id, item);
  workload_id = tally->workload_id;
  item = tally->item;
  const __u64 device = item / 4, operation = item % 4, count = larger(tally->count, 1);
  age_scores(device, now, now - tally->amount / count);
  const __u64 work = tally->sectors + count * SECTORS_FOR_REQUEST;
  const int is_uncontended = workload_id != OF_NOBODY && operation != DISK_FLUSH
                                 ? add_to_scores(device, workload_id, work, tally->amount / 1000)
                                 : add_to_scores(device, workload_id, 0, 0);
  update_floor(device, operation, tally->shortest,
               is_uncontended && tally->sectors <= count * MAX_SECTORS_FOR_FLOOR);

  struct blocking_account* account = account_of(workload_id);
  if (!account) return 0;
  if (bio_address) {
    account->latest_device = device;
    account->latest_operation = operation;
    account->throttled_latency_us =
        has_io_limit(bio_address) ? tally->amount / count / 1000 + 1 : 0;
  }
  __sync_fetch_and_add(&account->requests, count);
  __sync_fetch_and_add(&account->latency, tally->amount);
  if (operation >= DISK_FLUSH) return 0;
  __sync_fetch_and_add(&account->bytes[operation], (__u64)tally->sectors * 512);
  if (operation == DISK_WRITE && bio_address &&
      use_of_page(first_page_of(bio_address)) == PAGE_OF_FILE)
    __sync_fetch_and_add(&account->writeback_bytes, (__u64)tally->sectors * 512);
  add_disk_use(workload_id, device, operation, tally->amount);
  const struct disk* disk = is_uncontended ? 0 : find_disk(device);
  if (!disk) return 0;
  const __u64 floor = operation == DISK_READ ? disk->floors[DISK_READ] : disk->floors[DISK_WRITE];
  return blame_users(device, workload_id, HARM_REQUEST_DELAY, tally->amount, count * floor);
}

// Adds a completed request to its owner's tally. `request` is the argument of block_rq_complete,
// which fires before the request's bios are detached.
static __always_inline void count_request(const struct request* request, __u32 bytes) {
  enum { REQ_OP_MASK = 0xFF, REQ_OP_READ = 0, REQ_OP_WRITE = 1 };
  const struct request___before_5_17* older = (void*)request;
  const struct bio* bio = request->bio;
  const __u32 kernel_operation = request->cmd_flags & REQ_OP_MASK;
  const __u64 started_at = request->start_time_ns;
  struct hook_state* state = state_of_hook(HOOK_REQUEST);
  // The tracepoint also fires for partial completions. Only the final completion is counted.
  if (!state || !bio || !started_at || kernel_operation > REQ_OP_WRITE ||
      bytes < request->__data_len)
    return;
  const struct gendisk* disk =
      bpf_core_field_exists(older->rq_disk) ? older->rq_disk : request->q->disk;
  // A flush reaches this tracepoint as a write without data.
  const __u64 item = item_of_requests(disk->major << MINOR_BITS | disk->first_minor,
                                      bytes ? kernel_operation : DISK_FLUSH);
  const __u64 group = bpf_core_field_exists(bio->bi_blkg) ? as_number(state, bio->bi_blkg) : 0;
  const __u64 bio_address = as_number(state, bio);
  struct cached_workload* cached = slot_for_owner(state, group);
  __u32 owner = CACHED_WORKLOAD(cached, group, workload_of_blkg(group));
  if (!is_workload_id(owner)) owner = bytes ? owner_of_first_page(bio_address) : OF_NOBODY;

  const __u64 now = bpf_ktime_get_ns();
  const __u64 latency = now - smaller(started_at, now);
  struct tally* tally = slot_for_tally(state, owner, item);
  if (holds_other_sums(tally, owner, item)) flush_requests(owner, item, 0, now);
  add_to_tally(tally, owner, item, latency);
  tally->sectors += bytes / 512;
  if (tally->count == 1 || latency < tally->shortest) tally->shortest = smaller(latency, ~0U);
  if (!is_due(tally, now)) return;
  flush_requests(owner, item, bio_address, now);
  empty_tally(tally, now);
}
