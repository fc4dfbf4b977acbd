#include "executor/checks/races/races.h"

#include <algorithm>
#include <utility>

#include "executor/machine/grid/block.h"

namespace warpcheck::executor {
namespace {

using ptx::Purpose;

// A counter in global memory may be read while it runs, unless the reader has been told that it is final.
std::uint16_t flags_of_purpose(const Access& access, const Waits& waits) {
  const Semantics semantics = access.instruction.semantics;
  if (semantics.purpose >= Purpose::poll || semantics.release) return Stamp::on_flag;
  if (semantics.purpose == Purpose::constant) return Stamp::is_constant;
  if (semantics.purpose != Purpose::data) return semantics.purpose == Purpose::test ? Stamp::only_reads : 0;
  if (access.allocation == nullptr || waits.has_waited_or_drawn())
    return Stamp::only_reads | Stamp::is_data | Stamp::is_final;
  return Stamp::only_reads | (semantics.strength == Strength::volatile_ ? Stamp::is_data : 0);
}

Stamp stamp_of(const Access& access, const Causality& causality, const Waits& waits) {
  const Semantics semantics = access.instruction.semantics;
  Stamp stamp = plain_stamp(access, causality);
  stamp.flags = (semantics.strength == Strength::volatile_ ? Stamp::is_volatile : 0) |
                (semantics.scope == Scope::block ? Stamp::block_scope : 0) |
                (semantics.scope == Scope::cluster ? Stamp::cluster_scope : 0) |
                (access.operation == Operation::update ? Stamp::is_update : 0) |
                flags_of_purpose(access, waits) | waits.lock_flags(access);
  return stamp;
}

bool spoils(const Stamp& write, const Stamp& read) {
  return !write.has(Stamp::only_reads) &&
         read.has(write.has(Stamp::is_update) ? Stamp::is_final : Stamp::is_data);
}

// Whether a bulk copy that follows finds the block's earlier writes, as it does on an H200.
bool flushes(const Block& block, Semantics semantics) {
  return block.cluster && semantics.release && semantics.scope != Scope::block;
}

int distance(const Stamp& a, const Stamp& b) {
  return a.block != b.block                             ? 3
         : a.thread / warp_size != b.thread / warp_size ? 2
         : a.thread != b.thread                         ? 1
                                                        : 0;
}

}  // namespace

// Checks and stamps the lanes of one access.
class Races::Inspection {
 public:
  Inspection(Races& races, Resident& resident, const Access& access, Shadow& shadow)
      : races_(races),
        resident_(resident),
        access_(access),
        shadow_(shadow),
        // Shared memory starts afresh with each cluster.
        settled_(access.allocation != nullptr ? races.history_.settled()
                                              : resident.causality.serial - access.warp.block.rank) {}

  void run(const Stamp& first) {
    const bool strong = access_.instruction.semantics.strength != Strength::weak;
    const auto each = [&](auto visit) {
      for_each_cell(first, access_.lanes, access_.size, access_.base, access_.offsets, visit);
    };
    if (strong) return each([&](ShadowPage& page, std::uint32_t cell) { strong_access(page, cell); });
    if (access_.operation != Operation::read)
      return each([&](ShadowPage& page, std::uint32_t cell) { weak_write(page, cell); });
    each([&](ShadowPage& page, std::uint32_t cell) { weak_read(page, cell); });
  }

  // Holds an access by a warp that has not waited to those of the launch before, and stamps nothing.
  void run_early(const Stamp& first) {
    const EarlyStart& early = races_.early_;
    const bool strong = access_.instruction.semantics.strength != Strength::weak;
    const auto cause = early.leader_triggered() ? Conflict::Cause::early_start : Conflict::Cause::unflushed;
    const auto check_read = [&](const Stamp& read) {
      if (early.follows_trigger(read)) report(read, Conflict::With::read, cause);
    };
    const auto check_write = [&](const Stamp& write, Conflict::With with) {
      if (early.by_leader(write)) report(write, with, cause);
    };
    for_each_cell(first, access_.lanes, access_.size, access_.base, access_.offsets,
                  [&](ShadowPage& page, std::uint32_t cell) {
                    if (!page.writes.empty()) check_write(page.writes[cell], Conflict::With::write);
                    if (!page.strong.empty() && !strong)
                      check_write(page.strong[cell].write, Conflict::With::strong_write);
                    if (page.reads.empty() || access_.operation == Operation::read) return;
                    check_read(page.reads[cell].first);
                    check_read(page.reads[cell].second);
                  });
  }

  // It is known to conflict with nothing. What it came after is judged as of its own time.
  void record(const AccessLog::Entry& entry, const AccessLog::Shape& shape) {
    const std::uint32_t settled =
        access_.allocation != nullptr ? races_.history_.first_serial(entry.stamp) : settled_;
    // An entry for global memory comes from a kernel that needs no more than two readers.
    const bool keeps_all = keeps_all_readers_ && access_.allocation == nullptr;
    const auto ordered = [&](const Stamp& stamp) {
      return stamp.block < settled ||
             (stamp.block == own_.block && (stamp.time < entry.last_barrier || stamp.thread == own_.thread));
    };
    for_each_cell(entry.stamp, shape.lanes, shape.size, entry.base, shape.offsets.data(),
                  [&](ShadowPage& page, std::uint32_t cell) {
                    if (shape.operation == Operation::read)
                      return remember(page.plane(page.reads)[cell], ordered, keeps_all);
                    page.plane(page.writes)[cell] = own_;
                    if (!page.strong.empty()) page.strong[cell] = {};
                  });
  }

 private:
  template <class Visit>
  void for_each_cell(const Stamp& first, Mask lanes, std::uint32_t size, std::uint64_t base,
                     const std::uint32_t* offsets, Visit visit) {
    own_ = first;
    // A buffer that starts off its alignment can make an access straddle cells, and pages.
    std::uint32_t spread = size;
    for (const std::uint32_t offset : std::span(offsets, warp_size))
      spread |= static_cast<std::uint32_t>(base) + offset;
    const int bits = std::countr_zero(spread);
    for (const int lane : LanesOf{lanes}) {
      own_.thread = first.thread + lane;
      const std::uint64_t start = base + offsets[lane];
      for (at_ = start; at_ < start + size;) {
        ShadowPage& page = shadow_.page(at_, bits);
        visit(page, at_ % ShadowPage::size >> page.cell_bits);
        at_ += 1U << page.cell_bits;
      }
    }
  }

  [[nodiscard]] bool plainly_ordered(const Stamp& stamp) const {
    return stamp.block < settled_ || resident_.causality.plainly_precedes(stamp, own_.thread);
  }

  [[nodiscard]] Order order(const Stamp& stamp) const {
    if (plainly_ordered(stamp) ||
        (!races_.history_.in_current(stamp) && races_.history_.precedes_current(stamp))) {
      return Order::ordered;
    }
    return resident_.causality.order(stamp, own_.thread);
  }

  // False if the two accesses conflict.
  bool check(const Stamp& other, Conflict::With with) {
    return plainly_ordered(other) || examine(other, with);
  }

  // `bypasses_cache` is for strong data, which a GPU reads afresh even if no fence follows the flag.
  [[gnu::noinline]] bool examine(const Stamp& other, Conflict::With with, bool bypasses_cache = false) {
    using Cause = Conflict::Cause;
    const Order found = order(other);
    if (found != Order::ordered && with == Conflict::With::read && is_read_over(other)) return true;
    Cause cause = Cause::unordered;
    if (found == Order::ordered && with == Conflict::With::read && is_load_pending(other)) {
      cause = Cause::pending_load;
    } else if (found != Order::none && lock_lacks_fence(other, found)) {
      cause =
          with >= Conflict::With::strong_read && loaded_afresh_ ? Cause::unacquired : Cause::unfenced_lock;
    } else if (found == Order::ordered || (found == Order::unacquired && bypasses_cache)) {
      return true;
    } else if (found == Order::unacquired) {
      cause = finds_stale_line(other) ? Cause::stale_line : Cause::unacquired;
    } else if (bypasses_cache) {
      cause = resident_.waits.has_waited_or_drawn() ? Cause::unreleased : Cause::unordered_strong;
    }
    report(other, with, cause);
    return false;
  }

  // A bulk load's read has the time of its start. The end of a copy that its warp started no earlier orders
  // it, as a wgmma's does the plain reads of its stage.
  [[nodiscard]] bool is_read_over(const Stamp& read) const {
    const Reader reader = access_.allocation == nullptr ? Reader::product : Reader::copy;
    const bool may_be = reader == Reader::product ? access_.warp.program.has_wgmma
                                                  : races_.history_.instruction(read).semantics.asynchronous;
    return may_be && resident_.causality.precedes_completion(reader, read, own_.thread);
  }

  // Those of the thread's own cluster are AsyncOrder's to follow. A tensor map may be replaced meanwhile.
  [[nodiscard]] bool is_load_pending(const Stamp& read) const {
    return access_.warp.block.cluster && races_.history_.in_current(read) &&
           !resident_.causality.in_cluster(read) &&
           races_.history_.instruction(read).semantics.asynchronous &&
           !access_.instruction.semantics.crosses_proxies && !is_read_over(read);
  }

  [[nodiscard]] bool outlasts_this_read(const Stamp& read) const {
    return access_.warp.block.cluster && access_.allocation != nullptr &&
           !access_.instruction.semantics.asynchronous && races_.history_.in_current(read) &&
           races_.history_.instruction(read).semantics.asynchronous && !is_read_over(read);
  }

  // Two threads may take a lock in either order, so each needs a fence after it.
  [[nodiscard]] bool lock_lacks_fence(const Stamp& other, Order found) const {
    if (!own_.has(Stamp::locked) || !other.has(Stamp::locked) || !races_.history_.in_current(other))
      return false;
    const Stamp::Flag unfenced =
        other.block == own_.block ? Stamp::unfenced_in_block : Stamp::unfenced_in_device;
    return (found == Order::unacquired ? own_ : other).has(unfenced);
  }

  // A load brings 32 bytes into the multiprocessor's cache, where another's write does not reach them.
  [[nodiscard]] bool finds_stale_line(const Stamp& write) const {
    constexpr std::uint32_t sector = 32;
    if (access_.operation != Operation::read || write.block == own_.block) return false;
    const ShadowPage& page = shadow_.page(at_, ShadowPage::bits);
    if (page.reads.empty() || !access_.instruction.semantics.cached ||
        access_.instruction.semantics.strength != Strength::weak)
      return false;
    const auto is_cached = [&](const Stamp& read) {
      return read.block == own_.block && read.thread == own_.thread && resident_.waits.outlives_wait(read) &&
             races_.history_.instruction(read).semantics.cached;
    };
    const std::uint32_t first = at_ % ShadowPage::size / sector * sector;
    return std::ranges::any_of(
        std::span(page.reads).subspan(first >> page.cell_bits, sector >> page.cell_bits),
        [&](const ReadStamps& reads) { return is_cached(reads.first) || is_cached(reads.second); });
  }

  void report(const Stamp& other, Conflict::With with, Conflict::Cause cause) {
    races_.reports_.add({access_, own_, other, with, cause});
  }

  // A write that is in no order with the read is a plain race.
  void check_incoherent_read(const Stamp& write, Conflict::With with) {
    if (races_.history_.in_current(write) && order(write) == Order::ordered)
      report(write, with, Conflict::Cause::incoherent);
  }

  bool check_weak_write(const Stamp& write) {
    const bool ordered = check(write, Conflict::With::write);
    if (ordered && in_async_proxy_) check_proxy(write);
    return ordered;
  }

  [[gnu::noinline]] void check_proxy(const Stamp& write) {
    if (!races_.history_.in_current(write)) return;
    const Semantics writer = races_.history_.instruction(write).semantics;
    if (writer.asynchronous || writer.crosses_proxies ||
        resident_.causality.has_proxy_fence(write, own_.thread))
      return;
    report(write, Conflict::With::write,
           write.block != own_.block || resident_.last_flush > write.time
               ? Conflict::Cause::other_proxy_flushed
               : Conflict::Cause::other_proxy);
  }

  template <class Ordered>
  void remember(ReadStamps& reads, const Ordered& ordered, bool keeps_all) {
    if (ordered(reads.first)) {
      reads.first = own_;
    } else if (ordered(reads.second)) {
      reads.second = own_;
    } else {
      const bool farther = distance(reads.first, own_) >= distance(reads.first, reads.second);
      const Stamp left_out = farther ? std::exchange(reads.second, own_) : own_;
      if (keeps_all && !shadow_.add_reader(at_, left_out))
        shadow_.page(at_, ShadowPage::bits).forgotten_block = own_.block;
    }
  }

  // A strong write precedes what follows a strong read of it, fences or not (§8.9.2). So the block that
  // takes the last ticket may reset the counter. Not every such read is kept, so any by this block counts.
  void check_strong_write(const StrongStamps& strong) {
    const Stamp& reader = strong.reads.second;
    const bool observed = (reader.flags & Stamp::saw_latest) != 0 && resident_.has_polled;
    if (observed || !check(strong.write, Conflict::With::strong_write)) return;
    if (in_async_proxy_) check_proxy(strong.write);
    if (!strong.write.has(Stamp::on_flag)) check(strong.earlier_write, Conflict::With::strong_write);
  }

  void weak_read(ShadowPage& page, std::uint32_t cell) {
    if (!page.writes.empty()) check_weak_write(page.writes[cell]);
    if (!page.strong.empty()) check_strong_write(page.strong[cell]);
    if (!access_.instruction.semantics.coherent) {
      if (!page.writes.empty()) check_incoherent_read(page.writes[cell], Conflict::With::write);
      if (!page.strong.empty()) check_incoherent_read(page.strong[cell].write, Conflict::With::strong_write);
    }
    // An early write may follow, and must still find the leader's read. Any write must find a pending load's.
    const auto ordered = [&](const Stamp& stamp) {
      return plainly_ordered(stamp) && !(early_ && races_.early_.follows_trigger(stamp)) &&
             !outlasts_this_read(stamp);
    };
    remember(page.plane(page.reads)[cell], ordered, keeps_all_readers_);
  }

  void check_weak_reads(ShadowPage& page, std::uint32_t cell) {
    if (page.reads.empty()) return;
    check(page.reads[cell].first, Conflict::With::read);
    check(page.reads[cell].second, Conflict::With::read);
    if (shadow_.has_readers()) check_other_readers(page, cell);
  }

  [[gnu::noinline]] void check_other_readers(const ShadowPage& page, std::uint32_t cell) {
    for (auto [reader, lanes] : shadow_.take_readers(at_)) {
      for (const int lane : LanesOf{lanes}) {
        reader.thread = reader.thread / warp_size * warp_size + lane;
        check(reader, Conflict::With::read);
      }
    }
    if (page.forgotten_block >= settled_ && page.reads[cell].second.block >= settled_) {
      access_.warp.launch.stop(
          Limitation{"room for all the readers of what a kernel with fences then overwrites",
                     access_.warp.site(access_.instruction, own_.thread % warp_size)});
    }
  }

  void weak_write(ShadowPage& page, std::uint32_t cell) {
    Stamp& write = page.plane(page.writes)[cell];
    Stamp next = own_;
    if (!check_weak_write(write)) {
      next.flags |= (write.flags & Stamp::repeated_wide) |
                    (distance(write, own_) > 1 ? Stamp::repeated_wide : Stamp::repeated);
    }
    write = next;
    check_weak_reads(page, cell);
    if (page.strong.empty()) return;
    StrongStamps& strong = page.strong[cell];
    check_strong_write(strong);
    check(strong.reads.first, Conflict::With::strong_read);
    check(strong.reads.second, Conflict::With::strong_read);
    strong = {};
  }

  // Two strong accesses race only if a scope leaves the other out. Lanes that share volatile memory in place
  // of __syncwarp do not race, but they rely on a lockstep that no GPU promises.
  void check_both_strong(const Stamp& other, Conflict::With with) {
    const std::uint16_t either = other.flags | own_.flags;
    const bool out_of_scope =
        ((either & Stamp::block_scope) != 0 && other.block != own_.block) ||
        ((either & Stamp::cluster_scope) != 0 && !resident_.causality.in_cluster(other));
    const bool in_lockstep = access_.allocation == nullptr &&
                             (other.flags & own_.flags & Stamp::is_volatile) != 0 &&
                             distance(other, own_) == 1;
    if (out_of_scope || in_lockstep) check(other, with);
  }

  // Lanes of one warp are left to check_both_strong.
  void check_strong_data(const Stamp& other, Conflict::With with) {
    if (distance(other, own_) > 1 && !plainly_ordered(other)) examine(other, with, true);
  }

  // Many threads may set one flag, to one value or each to its own code, or store a result of which any will
  // do.
  [[nodiscard]] bool overwrites_data(const Stamp& write) const {
    const std::uint16_t either = write.flags | own_.flags;
    if ((either & (Stamp::is_volatile | Stamp::only_reads)) != Stamp::is_volatile ||
        distance(write, own_) <= 1 || plainly_ordered(write))
      return false;
    if (!own_.has(Stamp::is_update) && access_.keeps_value(own_.thread % warp_size)) return false;
    if ((either & (Stamp::is_update | Stamp::locked)) != 0) return true;
    if (races_.history_.instruction(write).location == access_.instruction.location) return false;
    return access_.allocation == nullptr || resident_.waits.has_waited() ||
           (write.flags & own_.flags & Stamp::is_constant) == 0;
  }

  // After a ticket, that is a partial result: a computed value, which the code stores before it reads it.
  [[nodiscard]] bool tests_what_was_awaited(const Stamp& write) const {
    if (access_.instruction.semantics.purpose != Purpose::test || write.has(Stamp::is_update)) return false;
    return resident_.waits.has_waited() ||
           (resident_.waits.has_waited_or_drawn() && write.has(Stamp::is_volatile) &&
            !write.has(Stamp::is_constant) && write.instruction < own_.instruction);
  }

  void check_as_data(const StrongStamps& strong) {
    for (const Stamp& write : {strong.write, strong.earlier_write}) {
      if (spoils(write, own_) || tests_what_was_awaited(write))
        check_strong_data(write, Conflict::With::strong_write);
    }
    if (access_.operation == Operation::read) return;
    if (overwrites_data(strong.write)) check_strong_data(strong.write, Conflict::With::strong_write);
    // An atomic that only reads is kept among the writes.
    for (const Stamp& read : {strong.reads.first, strong.reads.second, strong.write, strong.earlier_write}) {
      if (spoils(own_, read)) check_strong_data(read, Conflict::With::strong_read);
    }
  }

  // A word stays a flag until the launch ends, or a barrier gives it to another use.
  [[nodiscard]] bool is_flag(const StrongStamps& strong) const {
    const auto polled = [&](const Stamp& stamp) {
      return stamp.has(Stamp::on_flag) && stamp.block >= settled_ &&
             (access_.allocation != nullptr || stamp.time >= resident_.causality.last_barrier);
    };
    return polled(strong.write) || polled(strong.reads.second);
  }

  void strong_access(ShadowPage& page, std::uint32_t cell) {
    if (!page.writes.empty()) check_weak_write(page.writes[cell]);
    StrongStamps& strong = page.plane(page.strong)[cell];
    ReadStamps& reads = strong.reads;
    loaded_afresh_ = access_.operation == Operation::read ||
                     (reads.second.has(Stamp::locked) && races_.history_.in_current(reads.second));
    check_both_strong(strong.write, Conflict::With::strong_write);
    Stamp next = own_;
    if (is_flag(strong)) next.flags |= Stamp::on_flag;
    if (!next.has(Stamp::on_flag)) check_as_data(strong);
    if (access_.operation == Operation::read) {
      if (plainly_ordered(reads.first) || distance(reads.second, own_) > distance(reads.first, own_))
        reads.first = reads.second;
      reads.second = next;
      reads.second.flags |= Stamp::saw_latest;
      resident_.has_polled = true;
      return;
    }
    check_weak_reads(page, cell);
    check_both_strong(reads.first, Conflict::With::strong_read);
    check_both_strong(reads.second, Conflict::With::strong_read);
    reads.second.flags &= ~Stamp::saw_latest;
    if (plainly_ordered(strong.earlier_write) ||
        distance(strong.write, own_) >= distance(strong.earlier_write, own_))
      strong.earlier_write = strong.write;
    strong.write = next;
  }

  Races& races_;
  Resident& resident_;
  const Access& access_;
  Shadow& shadow_;
  const std::uint32_t settled_;
  const bool keeps_all_readers_ = access_.warp.program.orders_threads_apart();
  const bool early_ = races_.early_.is_early(access_.warp);
  const bool in_async_proxy_ = access_.instruction.semantics.asynchronous;
  Stamp own_;
  bool loaded_afresh_ = false;  // Strong loads, which bypass the cache, read the cell under its lock.
  std::uint64_t at_ = 0;        // The cell's offset.
};

void Races::on_call() {
  reports_.clear();
  reads_missed_ = false;
}

void Races::on_idle() {
  history_.clear();
  early_.clear();
  residents_.clear();
  global_.clear();
}

void Races::on_launch(Launch& launch) {
  history_.begin(launch);
  early_.begin(launch, timeline_.current());
  if (!history_.runs_alone()) return;
  releases_.clear();
  if (!launch.program.orders_threads_apart()) return;
  for (auto& [serial, global] : global_) global.shadow.clear_readers();
}

void Races::on_block_start(Block& block) {
  history_.add(block);
  early_.start(block);
  if (block.slot == residents_.size()) residents_.push_back(std::make_unique<Resident>());
  Resident& resident = *residents_[block.slot];
  resident.causality.start(block);
  resident.waits.start();
  resident.deferred.clear();
  resident.shared.clear_readers();
  resident.has_polled = false;
  resident.last_flush = 0;
}

bool Races::needs_each_read(const Launch&, const Allocation& allocation) const {
  const auto global = global_.find(allocation.serial);
  return early_.has_leader() || global == global_.end() || !global->second.skipped.under_way(history_);
}

void Races::on_access(const Access& access) {
  Resident& resident = *residents_[access.warp.block.slot];
  if (access.allocation != nullptr || access.instruction.semantics.strength != Strength::weak ||
      access.warp.program.maps_shared || !resident.deferred.defer(access, resident.causality)) {
    inspect(access, resident);
  }
}

[[gnu::noinline]] void Races::inspect(const Access& access, Resident& resident) {
  // A write to an input is a finding in itself.
  if (access.allocation != nullptr && access.allocation->role != Role::scratch) return;
  Global* global = access.allocation != nullptr ? &global_[access.allocation->serial] : nullptr;
  if (access.instruction.semantics.strength != Strength::weak) early_.communicate(access.warp.block);
  if (global != nullptr && early_.is_early(access.warp)) inspect_early(access, resident, *global);
  if (global != nullptr && access.warp.launch.options.may_skip_reads) {
    const SkippedReads::Fate fate = global->skipped.decide(access, history_);
    if (fate == SkippedReads::Fate::skip) return;
    reads_missed_ |= fate == SkippedReads::Fate::doubt;
  }
  if (global != nullptr && global->deferred.defer(access, resident.causality, history_)) return;

  Resident& owner = access.remote != nullptr ? *residents_[access.remote->slot] : resident;
  Inspection inspection(*this, resident, access, global != nullptr ? global->shadow : owner.shared);
  const auto record = [&](const auto& entry, const auto& shape) { inspection.record(entry, shape); };
  if (global != nullptr) {
    global->deferred.log.flush(record);
  } else {
    resident.deferred.before(access, record);
  }
  inspection.run(stamp_of(access, resident.causality, resident.waits));
  if (access.instruction.semantics.strength == Strength::weak) return;
  if (access.warp.program.synchronises) resident.causality.communicate(access, releases_);
  resident.waits.pass(access, resident.causality.now);
  if (flushes(access.warp.block, access.instruction.semantics)) resident.last_flush = resident.causality.now;
}

void Races::inspect_early(const Access& access, Resident& resident, Global& global) {
  Inspection inspection(*this, resident, access, global.shadow);
  global.deferred.log.flush([&](const auto& entry, const auto& shape) { inspection.record(entry, shape); });
  global.deferred.stop_for_launch(resident.causality);
  inspection.run_early(stamp_of(access, resident.causality, resident.waits));
}

void Races::on_async(const AsyncAccess& access) {
  if (access.ticket.kind == Ticket::Kind::product)
    residents_[access.owner.slot]->causality.start_product(access);
}

void Races::on_sync(const Sync& sync) {
  Resident& resident = *residents_[sync.block.slot];
  if (sync.kind == Sync::Kind::signal)
    return residents_[sync.warp->block.slot]->causality.signal(sync, resident.causality, releases_);
  if (sync.kind == Sync::Kind::object_use && sync.instruction.semantics.asynchronous &&
      !sync.instruction.semantics.release)
    return residents_[sync.warp->block.slot]->causality.start_copy(sync, resident.causality, releases_);
  resident.causality.synchronise(sync, releases_);
  early_.synchronise(sync, resident.causality.now);
  const Semantics semantics = sync.instruction.semantics;
  if (sync.kind == Sync::Kind::fence && semantics.acquire)
    resident.waits.fence(sync.warp->index, sync.lanes, semantics.scope, resident.causality.now);
  if (sync.kind == Sync::Kind::fence && flushes(sync.block, semantics))
    resident.last_flush = resident.causality.now;
  if (sync.kind != Sync::Kind::block) return;
  resident.deferred.clear();
  if (!sync.block.launch.program.maps_shared) resident.shared.clear_readers();
}

// A long pipeline leaves long logs at its barrier objects. Only a log in global memory can still lead to
// them.
void Races::on_block_end(Block& block, bool) {
  if (!block.cluster || releases_.empty() || std::get<0>(releases_.rbegin()->first) != 0) return;
  std::erase_if(releases_, [&](const auto& entry) { return std::get<2>(entry.first) == block.serial; });
}

}  // namespace warpcheck::executor
