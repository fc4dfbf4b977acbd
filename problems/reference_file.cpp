#include "problems/reference_file.h"

#include <nlohmann/json.hpp>

#include "runner/subject.h"

namespace warpcheck::problems {

void ReferenceFile::take_up() {
  const std::scoped_lock lock(mutex_);
  if (process_) return process_->change_family();
  process_ = std::make_unique<ReferenceProcess>(setup_);
}

void ReferenceFile::throw_if_failure(const std::string& json) const {
  if (!json.starts_with(R"({"failure")")) return;
  using Blame = runner::LoadError::Blame;
  const nlohmann::json failure = nlohmann::json::parse(json);
  throw runner::LoadError(failure["our_limit"] ? Blame::inconclusive : Blame::unusable, failure["failure"],
                          executor::SourceLine{setup_.file, failure["line"]});
}

Message ReferenceFile::ask(const std::string& json, std::span<const double> values) {
  // So that a few large cases do not take the room of all the small ones.
  constexpr std::size_t largest_question = 16 << 20;
  const std::scoped_lock lock(mutex_);
  if ((room_ == 0 && remembered_.empty()) || values.size_bytes() > largest_question)
    return ask_process(json, values).answer;
  std::string question = json + '\0';
  question.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
  if (const auto known = remembered_.find(question); known != remembered_.end()) {
    spared_seconds_ += known->second.seconds;
    return known->second.answer;
  }
  Remembered found = ask_process(json, values);
  const std::size_t size =
      question.size() + found.answer.json.size() + std::span(found.answer.values).size_bytes();
  if (size <= room_) {
    room_ -= size;
    remembered_.emplace(std::move(question), found);
  }
  return std::move(found.answer);
}

ReferenceFile::Remembered ReferenceFile::ask_process(const std::string& json,
                                                     std::span<const double> values) {
  // An interrupted exchange leaves the process of no use.
  std::unique_ptr<ReferenceProcess> process =
      process_ ? std::move(process_) : std::make_unique<ReferenceProcess>(setup_);
  if (!std::exchange(greeted_, false)) {
    const std::string greeting = process->receive().json;
    throw_if_failure(greeting);
    if (!greeting_.empty() && greeting != greeting_)
      runner::throw_unusable("the file has changed during the check", executor::SourceLine{setup_.file, 0});
    greeting_ = greeting;
  }
  const double before = process->cpu_seconds();
  process->send(json, values);
  Message answer = process->receive();
  const double seconds = process->cpu_seconds() - before;
  process_ = std::move(process);
  greeted_ = true;
  throw_if_failure(answer.json);
  return {std::move(answer), seconds};
}

void ReferenceFile::rest() {
  const std::scoped_lock lock(mutex_);
  process_.reset();
  greeted_ = false;
}

}  // namespace warpcheck::problems
