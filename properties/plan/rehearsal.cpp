#include "properties/plan/rehearsal.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "runner/protocol/fields.h"

namespace warpcheck::properties {
namespace {

// Unlike ==, it tells 0 from -0 and takes a NaN for itself.
template <class T>
bool identical(const T& a, const T& b) {
  if constexpr (std::is_same_v<T, double>) {
    return std::bit_cast<std::uint64_t>(a) == std::bit_cast<std::uint64_t>(b);
  } else if constexpr (std::is_scalar_v<T>) {
    return a == b;
  } else if constexpr (requires { a.has_value(); }) {
    return a && b ? identical(*a, *b) : !a && !b;
  } else if constexpr (std::ranges::range<T>) {
    return std::ranges::equal(a, b, identical<std::ranges::range_value_t<T>>);
  } else {
    bool same = false;
    runner::with_fields(a, [&](const auto&... first) {
      runner::with_fields(b, [&](const auto&... second) { same = (identical(first, second) && ...); });
    });
    return same;
  }
}

}  // namespace

Rehearsal::Rehearsal(std::unique_ptr<runner::Subject> twin, Scheduler scheduler, std::vector<Domain> domains,
                     const CheckOptions& options)
    : twin_(std::move(twin)), strict_(options.strict), out_of_time_(options.out_of_time) {
  thread_ = std::thread([this, scheduler = std::move(scheduler), domains = std::move(domains)] {
    try {
      rehearse(scheduler, domains);
    } catch (...) {  // The check meets it again if it asks for that case.
      stop();
    }
    const std::scoped_lock lock(mutex_);
    for (auto& [series, script] : scripts_) {
      script.closed = true;
      std::erase_if(script.entries, [](const Entry& entry) { return !entry.judgement; });
    }
    changed_.notify_all();
  });
}

Rehearsal::~Rehearsal() {
  stop();
  thread_.join();
}

void Rehearsal::offer(const Scheduler& scheduler) {
  const std::scoped_lock lock(mutex_);
  offered_.emplace(scheduler);
  changed_.notify_all();
}

void Rehearsal::stop() {
  const std::scoped_lock lock(mutex_);
  stopped_ = true;
  changed_.notify_all();
}

void Rehearsal::begin(std::optional<Series> series) {
  const std::scoped_lock lock(mutex_);
  leave_series();
  if (series) current_ = &scripts_.try_emplace(*series, Script{.closed = true}).first->second;
}

std::optional<Judgement> Rehearsal::take(const Case& c) {
  std::unique_lock lock(mutex_);
  if (current_ == nullptr) return std::nullopt;
  std::deque<Entry>& entries = current_->entries;
  changed_.wait(lock, [&] { return !entries.empty() || current_->closed; });
  if (!entries.empty() && identical(entries.front().asked, c)) {
    changed_.wait(lock, [&] { return entries.empty() || entries.front().judgement; });
    if (!entries.empty()) {
      std::optional<Judgement> judgement = std::move(entries.front().judgement);
      entries.front().confirm();
      entries.pop_front();
      return judgement;
    }
  }
  leave_series();
  return std::nullopt;
}

void Rehearsal::leave_series() {
  if (current_ != nullptr) current_->closed = true;
  current_ = nullptr;
}

// The sampled cases depend on little but that all else passes, so they can start at once.
void Rehearsal::rehearse(Scheduler scheduler, const std::vector<Domain>& domains) {
  const auto wanted = [&](Domain domain) { return std::ranges::count(domains, domain) != 0; };
  if (wanted(Domain::nominal)) play(scheduler, {Domain::nominal});
  if (wanted(Domain::huge)) {
    for (const Domain domain : domains) scheduler.assume_passed(domain);
    play(scheduler, {Domain::huge});
    play(scheduler, {Domain::huge, true});
  }
  if (!wanted(Domain::values)) return;
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return offered_ || stopped_; });
  if (!offered_) return;
  Scheduler informed = *offered_;
  lock.unlock();
  play(informed, {Domain::values});
  play(informed, {Domain::values, true});
}

void Rehearsal::play(Scheduler& scheduler, Series series) {
  std::unique_lock lock(mutex_);
  if (stopped_ || scripts_.contains(series)) return;
  Script& script = scripts_[series];
  lock.unlock();
  twin_->reset();
  const auto record = [&](const Case& c) { return run(c, script); };
  if (series.pairwise) {
    scheduler.follow_pairwise(series.domain, record);
  } else {
    scheduler.follow(series.domain, scheduler.plan(series.domain), record);
  }
  lock.lock();
  script.closed = true;
  changed_.notify_all();
}

std::optional<Judgement> Rehearsal::run(const Case& c, Script& script) {
  std::unique_lock lock(mutex_);
  if (stopped_ || script.closed || (out_of_time_ && out_of_time_())) return std::nullopt;
  script.entries.push_back({c});
  changed_.notify_all();
  lock.unlock();
  Judgement judgement;
  auto confirm = twin_->tentatively(
      [&] { judgement = judge(*twin_, c, {.strict = strict_, .try_spoilt_values = true}); });
  lock.lock();
  script.entries.back().confirm = std::move(confirm);
  script.entries.back().judgement = judgement;
  // After a fault the check plans otherwise.
  stopped_ = stopped_ || judgement.faulted();
  changed_.notify_all();
  return judgement;
}

}  // namespace warpcheck::properties
