#include "problems/reference_file.h"

#include <nlohmann/json.hpp>

#include "runner/subject.h"

namespace warpcheck::problems {

ReferenceFile::ReferenceFile(std::filesystem::path file, FileKind kind, std::string precision)
    : file_(std::move(file)),
      kind_(kind),
      precision_(std::move(precision)),
      process_(std::make_unique<ReferenceProcess>(file_, kind_, precision_)) {}

void ReferenceFile::throw_if_failure(const std::string& json) const {
  if (!json.starts_with(R"({"failure")")) return;
  using Blame = runner::LoadError::Blame;
  const nlohmann::json failure = nlohmann::json::parse(json);
  throw runner::LoadError(failure["our_limit"] ? Blame::inconclusive : Blame::unusable, failure["failure"],
                          executor::SourceLine{file_, failure["line"]});
}

Message ReferenceFile::ask(const std::string& json, std::span<const double> values) {
  const std::scoped_lock lock(mutex_);
  // An interrupted exchange leaves the process of no use.
  std::unique_ptr<ReferenceProcess> process =
      process_ ? std::move(process_) : std::make_unique<ReferenceProcess>(file_, kind_, precision_);
  if (!std::exchange(greeted_, false)) {
    const std::string greeting = process->receive().json;
    throw_if_failure(greeting);
    if (!greeting_.empty() && greeting != greeting_)
      runner::throw_unusable("the file has changed during the check", executor::SourceLine{file_, 0});
    greeting_ = greeting;
  }
  process->send(json, values);
  Message answer = process->receive();
  process_ = std::move(process);
  greeted_ = true;
  throw_if_failure(answer.json);
  return answer;
}

void ReferenceFile::rest() {
  const std::scoped_lock lock(mutex_);
  process_.reset();
  greeted_ = false;
}

}  // namespace warpcheck::problems
