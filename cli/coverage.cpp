#include "cli/coverage.h"

namespace warpcheck::cli {
namespace {

class CountingSubject final : public runner::Subject {
 public:
  CountingSubject(std::unique_ptr<runner::Subject> subject, std::shared_ptr<LineCounts> counts)
      : subject_(std::move(subject)), counts_(std::move(counts)) {}

  [[nodiscard]] runner::Interface interface() const override { return subject_->interface(); }
  [[nodiscard]] int arch() const override { return subject_->arch(); }
  [[nodiscard]] std::vector<std::string> symbols() const override { return subject_->symbols(); }
  void reset() override { subject_->reset(); }

  runner::Outcome run(const runner::Call& call) override {
    runner::Call counted = call;
    counted.options.line_coverage = true;
    runner::Outcome outcome = subject_->run(counted);
    for (const executor::Coverage::Line& line : outcome.statistics.coverage.lines) {
      (*counts_)[line.source.file][line.source.line] += line.count;
    }
    return outcome;
  }

 private:
  std::unique_ptr<runner::Subject> subject_;
  std::shared_ptr<LineCounts> counts_;
};

}  // namespace

std::unique_ptr<runner::Subject> counting_lines(std::unique_ptr<runner::Subject> subject,
                                                std::shared_ptr<LineCounts> counts) {
  return std::make_unique<CountingSubject>(std::move(subject), std::move(counts));
}

}  // namespace warpcheck::cli
