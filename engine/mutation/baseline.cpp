#include "engine/mutation/baseline.h"

#include <algorithm>

#include "properties/judge/judge.h"
#include "runner/forwarding_subject.h"

namespace warpcheck::engine {
namespace {

class Recorder final : public runner::ForwardingSubject {
 public:
  Recorder(runner::Subject& subject, KnownCase& known) : ForwardingSubject(subject), known_(known) {}

  runner::Outcome run(const runner::Call& call) override {
    runner::Call covered = call;
    covered.options.statement_coverage = true;
    runner::Outcome outcome = ForwardingSubject::run(covered);
    known_.calls.push_back({call, digest(outcome), outcome.statistics.cost});
    std::vector<std::uint32_t>& reached = known_.reached;
    std::ranges::copy(outcome.statistics.coverage.statements, std::back_inserter(reached));
    std::ranges::sort(reached);
    reached.erase(std::unique(reached.begin(), reached.end()), reached.end());
    return outcome;
  }

 private:
  KnownCase& known_;
};

template <class T>
std::uint64_t hash_of(const std::vector<T>& elements) {
  return std::hash<std::string_view>{}(
      {reinterpret_cast<const char*>(elements.data()), elements.size() * sizeof(T)});
}

}  // namespace

std::uint64_t digest(const runner::Outcome& outcome) {
  std::uint64_t hash = runner::hash_at(static_cast<std::uint64_t>(outcome.status), outcome.findings.size());
  const auto add = [&](std::uint64_t part) { hash = runner::hash_at(hash, part); };
  add(outcome.statistics.launches);
  for (const runner::Output& output : outcome.outputs) {
    add(hash_of(output.shape));
    add(std::hash<std::string>{}(output.type_name));
    for (const runner::Piece& piece : output.pieces) {
      add(piece.first);
      add(piece.count);
      add(hash_of(piece.data));
      add(hash_of(piece.states));
    }
  }
  return hash;
}

properties::Report record_check(runner::Subject& subject, const properties::Target& target,
                                properties::CheckOptions options, std::vector<KnownCase>& known) {
  options.run_case = [&](const properties::Case& c) {
    KnownCase& record = known.emplace_back(KnownCase{c});
    Recorder recorder(subject, record);
    properties::Judgement judgement = properties::judge(recorder, c, {.strict = options.strict});
    record.cost = judgement.cost;
    return judgement;
  };
  return properties::check(subject, target, options);
}

}  // namespace warpcheck::engine
