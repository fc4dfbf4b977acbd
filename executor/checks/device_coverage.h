// Gathers the coverage of a call's launches.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "executor/coverage.h"
#include "executor/machine/observer.h"

namespace warpcheck::executor {

class Tally;

class DeviceCoverage final : public Observer {
 public:
  void on_call() override { launched_.clear(); }
  void on_launch(Launch& launch) override;

  void add_features(Coverage& coverage) const;
  [[nodiscard]] std::vector<Coverage::Line> lines(std::span<const ptx::Module* const> modules) const;

 private:
  struct Launched {
    std::shared_ptr<const Program> program;
    std::shared_ptr<Tally> tally;
  };

  std::vector<Launched> launched_;
};

}  // namespace warpcheck::executor
