// The work on one request. It holds what lives no longer than that, and turns reports into plain results.
#pragma once

#include <functional>
#include <memory>

#include "engine/engine.h"
#include "engine/explain/coverage.h"
#include "engine/known/known_findings.h"
#include "engine/load/loaded_file.h"

namespace warpcheck::engine {

class Session {
  std::optional<Answer> answer_;  // First, so that it outlives the subject that was built from it.

 public:
  Session(const Request& request, Listener& listener);

  const Request& request;
  Listener& listener;
  Selection selection;          // The request's. A task may narrow it before load().
  Result result;                // The one in the making.
  std::vector<Result> results;  // The finished ones.
  std::shared_ptr<problems::ReferenceFile> shared_problem;  // In a batch, if other files have the same.
  LoadedFile loaded;
  std::shared_ptr<const fuzz::Lines> lines;  // If they are being counted.

  void progress(const std::string& status, bool urgent = true) const;
  // Runs `work`. If that throws, for any reason but an interrupt, this gives false and `result` says why.
  bool attempt(const std::function<void()>& work);

  // Builds the file. Throws runner::LoadError.
  void load();
  // The path that is built: for a raw answer, a copy of its code.
  [[nodiscard]] std::string source() const;
  // A path that the compiler recorded, as a Result has it.
  [[nodiscard]] std::string shown_path(const std::string& path) const;

  void name_operator(const reference::Contract* op);
  [[nodiscard]] Diagnostic diagnose(const properties::Counterexample& example) const;
  // Those of `result`'s operator.
  [[nodiscard]] KnownFindings known_findings() const;
  // Puts the report into `result`.
  void record(const properties::Report& report);
  // Adds what needs the subject once more: the heat maps, if they are wanted.
  void explain(const properties::Report& report);

  // Adds `result` to `results`, and starts the next from what load() has shown.
  void finish_result();
  // Hands the listener those that it has not seen.
  void show_results();
  std::vector<Result> take_results();

 private:
  void show_paths(executor::Site& site) const;

  Result blank_;
  std::size_t shown_ = 0;
};

// The tasks, each in a file of its own. Each finishes one result at least.
void perform(const Check& task, Session& session);
void perform(const Replay& task, Session& session);
void perform(const Fuzz& task, Session& session);
void perform(const Minimise& task, Session& session);
void perform(const Mutate& task, Session& session);
void perform(const Bench& task, Session& session);
void perform(const runner::ProgramRequest& task, Session& session);

}  // namespace warpcheck::engine
