// Reduces the places in an outcome, native stacks included, to lines of the user's own files.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "runner/build/user_files.h"
#include "runner/call.h"

namespace warpcheck::runner {

class Locator {
 public:
  explicit Locator(const Setup& setup) : scratch_(setup.scratch), files_(setup) {}

  void locate(Outcome& outcome);

 private:
  void locate(executor::Site& site);
  std::vector<executor::SourceLine> host_lines(const std::vector<executor::HostFrame>& stack);
  void look_up(const std::string& module, const std::vector<executor::HostFrame>& stack);

  std::filesystem::path scratch_;
  UserFiles files_;
  // By module and offset; innermost first, through inlining.
  std::map<std::pair<std::string, std::uint64_t>, std::vector<executor::SourceLine>> frames_;
};

}  // namespace warpcheck::runner
