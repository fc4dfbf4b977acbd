// A file that `bench` times: the user's, a peer, or the card's limit.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "properties/cases/case.h"
#include "runner/forwarding_subject.h"
#include "runner/system/files.h"

namespace warpcheck::engine {

// Several threads may call it, and take turns.
class Candidate final : public runner::ForwardingSubject {
 public:
  Candidate(std::string name, std::shared_ptr<runner::Subject> subject, bool is_limit = false)
      : ForwardingSubject(std::move(subject)), name_(std::move(name)), is_limit_(is_limit) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  // It does only the unavoidable part of the work, and has no result.
  [[nodiscard]] bool is_limit() const { return is_limit_; }
  // With `timings` of 0, it runs once and gives its outputs.
  runner::Outcome run_case(const properties::Case& c, std::uint32_t timings);

  runner::Outcome run(const runner::Call& call) override;
  void reset() override;

 private:
  std::string name_;
  bool is_limit_;
  std::mutex mutex_;
};

struct Peers {
  std::vector<std::unique_ptr<Candidate>> loaded;  // The limit comes last.
  std::vector<std::string> missing;                // "torch.compile is left out: ..."
};

// The files in lib/warpcheck/peers that are named after the operator. The first line of each says what it is.
Peers load_peers(const reference::Contract& op);
// The one peer of a problem or a spec is its own reference. Throws runner::LoadError.
Peers load_reference(const std::filesystem::path& file, runner::Callee callee);

}  // namespace warpcheck::engine
