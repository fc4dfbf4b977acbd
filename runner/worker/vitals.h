// The memory that a child shares with its supervisor: what it is doing, and how it ended.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "executor/call.h"

namespace warpcheck::runner {

struct Activity {
  std::atomic<std::uint64_t> call{0};  // Its number, from 1. 0 between calls.
  std::atomic<double> work{0};
  std::atomic<executor::Extent> extent{executor::Extent::automatic};
  std::atomic<bool> in_user_code{false};
  std::atomic<int> busy{0};                   // How deep inside work of our own.
  std::atomic<std::uint64_t> busy_spells{0};  // In this call.
};

// Written by a dying process, so it holds nothing that needs an allocator.
struct LastWords {
  enum class Cause : std::uint8_t { unknown, signal, device_pointer, exit, exception, assertion, stopped };

  using Text = std::array<char, 512>;

  struct Frame {
    Text module;
    std::uint64_t offset;
  };

  static constexpr int max_frames = 64;

  Cause cause;
  int signal;
  bool stack_overflow;
  bool null_pointer;
  Text detail;  // The buffer, the exception or the condition.
  int script_line;
  int frame_count;
  std::array<Frame, max_frames> frames;
};

struct Vitals {
  Activity activity;
  LastWords last_words;
};

}  // namespace warpcheck::runner
