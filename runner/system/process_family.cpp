#include "runner/system/process_family.h"

#include <pthread.h>

#include <utility>

#include "runner/system/usage.h"

namespace warpcheck::runner {
namespace {

thread_local std::shared_ptr<ProcessFamily::Roll> current_roll;

}  // namespace

void ProcessFamily::Roll::join(pid_t member) {
  const std::scoped_lock lock(mutex_);
  members_.insert(member);
  seconds_of_former_members_ -= cpu_seconds_of_tree(member);  // It may have worked for another family.
}

void ProcessFamily::Roll::leave(pid_t member) {
  const std::scoped_lock lock(mutex_);
  if (members_.erase(member) != 0) seconds_of_former_members_ += cpu_seconds_of_tree(member);
}

double ProcessFamily::Roll::cpu_seconds() const {
  const std::scoped_lock lock(mutex_);
  double seconds = seconds_of_former_members_;
  for (const pid_t member : members_) seconds += cpu_seconds_of_tree(member);
  return seconds;
}

ProcessFamily::ProcessFamily(std::vector<std::string> environment) : outer_(current_roll) {
  if (outer_)
    environment.insert(environment.end(), outer_->environment().begin(), outer_->environment().end());
  current_roll = roll_ = std::make_shared<Roll>(std::move(environment));
  pthread_getcpuclockid(pthread_self(), &thread_clock_);
}

ProcessFamily::~ProcessFamily() { current_roll = outer_; }

std::shared_ptr<ProcessFamily::Roll> ProcessFamily::current() { return current_roll; }

double ProcessFamily::cpu_seconds() const { return seconds_on(thread_clock_) + roll_->cpu_seconds(); }

}  // namespace warpcheck::runner
