// Reduces the places in an outcome, native stacks included, to lines of the user's own files.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "runner/build/user_files.h"
#include "runner/call.h"
#include "runner/system/process.h"

namespace warpcheck::runner {

class Locator {
 public:
  // Whether a program or library was built from the user's sources. Frames in others are passed over.
  using IsUsers = std::function<bool(const std::filesystem::path& module)>;

  // With the `access` of untrusted code, it gives no place that the code's sandbox hides.
  Locator(const Setup& setup, IsUsers is_users, std::optional<Access> access = {})
      : is_users_(std::move(is_users)), files_(setup), access_(std::move(access)) {}

  void locate(Outcome& outcome);
  void locate(std::vector<executor::Coverage::Branch>& branches);
  void locate(executor::Site& site);

 private:
  const std::optional<std::string>& own_path(const std::string& named);
  std::vector<executor::SourceLine> host_lines(const std::vector<executor::HostFrame>& stack);
  void look_up(const std::string& module, const std::vector<executor::HostFrame>& stack);

  IsUsers is_users_;
  UserFiles files_;
  std::optional<Access> access_;
  std::map<std::string, std::optional<std::string>> own_paths_;
  // By module and offset; innermost first, through inlining.
  std::map<std::pair<std::string, std::uint64_t>, std::vector<executor::SourceLine>> frames_;
};

}  // namespace warpcheck::runner
