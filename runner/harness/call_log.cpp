#include "runner/harness/call_log.h"

#include <algorithm>

namespace warpcheck::runner {
namespace {

using executor::Kind;

// After these a launch has not run to its end: a missing output, an error code or an exit is only their echo.
bool cuts_short(const executor::Finding& finding) {
  const Kind kind = finding.kind;
  return finding.severity == executor::Severity::fault &&
         (kind == Kind::out_of_bounds || kind == Kind::misaligned || kind == Kind::launch_error ||
          kind == Kind::hang || kind == Kind::crash);
}

// Only some faults at a barrier stop the launch, which then shows in how the call ends.
bool deadlocked(const std::vector<executor::Finding>& findings, const Outcome& ending) {
  const executor::CallStatistics& statistics = ending.statistics;
  const bool stopped = statistics.blocks_run < statistics.blocks && !statistics.sampled;
  return (stopped || ending.status == Outcome::Status::failed) &&
         std::any_of(findings.begin(), findings.end(), [](const executor::Finding& finding) {
           return finding.kind == Kind::barrier && finding.severity == executor::Severity::fault;
         });
}

}  // namespace

void CallLog::add(executor::Finding finding) {
  if (past_judging_) return;
  if (cuts_short(finding)) status_ = Status::failed;
  findings_.push_back(std::move(finding));
}

void CallLog::add(executor::Limitation limitation) {
  past_judging_ = true;
  if (status_ != Status::completed) return;
  status_ = Status::unsupported;
  limitation_ = std::move(limitation);
}

void CallLog::add_unknown_reached_host() {
  past_judging_ = true;
  if (status_ == Status::completed) status_ = Status::unjudged;
}

Outcome CallLog::settle(Outcome ending) && {
  if (status_ == Status::completed && deadlocked(findings_, ending)) status_ = Status::failed;
  if (status_ == Status::completed) {
    ending.findings.insert(ending.findings.begin(), findings_.begin(), findings_.end());
    return ending;
  }
  return {.status = status_,
          .findings = std::move(findings_),
          .limitation = std::move(limitation_),
          .statistics = std::move(ending.statistics),
          .printed = std::move(ending.printed),
          .forgotten = ending.forgotten,
          .jit = std::move(ending.jit)};
}

}  // namespace warpcheck::runner
