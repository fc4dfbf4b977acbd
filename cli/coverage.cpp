#include "cli/coverage.h"

#include "runner/forwarding_subject.h"

namespace warpcheck::cli {
namespace {

class CountingSubject final : public runner::ForwardingSubject {
 public:
  CountingSubject(std::unique_ptr<runner::Subject> subject, std::shared_ptr<LineCounts> counts,
                  Counting counting)
      : ForwardingSubject(std::move(subject)), counts_(std::move(counts)), counting_(counting) {}

  runner::Outcome run(const runner::Call& call) override {
    if (counting_ == Counting::until_all_have_run && !counts_->empty() && unreached_ == 0)
      return ForwardingSubject::run(call);
    runner::Call counted = call;
    counted.options.line_coverage = true;
    runner::Outcome outcome = ForwardingSubject::run(counted);
    for (const executor::Coverage::Line& line : outcome.statistics.coverage.lines) add(line);
    return outcome;
  }

 private:
  void add(const executor::Coverage::Line& line) {
    const auto [entry, is_new] = (*counts_)[line.source.file].try_emplace(line.source.line);
    if (is_new) ++unreached_;
    if (entry->second == 0 && line.count > 0) --unreached_;
    entry->second += line.count;
  }

  std::shared_ptr<LineCounts> counts_;
  Counting counting_;
  std::size_t unreached_ = 0;
};

}  // namespace

std::shared_ptr<const LineCounts> count_lines(std::unique_ptr<runner::Subject>& subject, Counting counting) {
  const auto counts = std::make_shared<LineCounts>();
  subject = std::make_unique<CountingSubject>(std::move(subject), counts, counting);
  return counts;
}

}  // namespace warpcheck::cli
