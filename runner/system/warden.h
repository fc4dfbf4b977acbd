// Ends a sandbox whose processes together take more than they may. It measures them from outside, since a
// control group takes rights that few users have, and the limit on processes does not hold for root.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <string>
#include <thread>

namespace warpcheck::runner {

struct Caps {
  std::uint64_t memory = 0;  // In bytes, as `disk` is.
  std::uint64_t disk = 0;
  std::uint64_t threads = 0;  // Of all its processes.

  static Caps usual();
};

class Warden {
 public:
  // `root` is bubblewrap, which must not be waited for while this lives. `scratch` may be empty.
  Warden(pid_t root, std::filesystem::path scratch, Caps caps);

  // "more than 256 processes and threads", once it has ended the sandbox for that. Else empty.
  [[nodiscard]] std::string breach() const;

 private:
  [[nodiscard]] std::string measure() const;

  pid_t root_;
  std::filesystem::path scratch_;
  Caps caps_;
  mutable std::mutex mutex_;  // Guards `breach_`.
  std::string breach_;
  std::jthread thread_;
};

}  // namespace warpcheck::runner
