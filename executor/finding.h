// What a check reports: the kind of fault, and where in the source, the grid and memory it lies.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warpcheck::executor {

enum class Kind : std::uint8_t {
  wrong_value,
  wrong_shape,
  broken_law,
  unwritten_output,
  input_modified,
  out_of_bounds,
  misaligned,
  uninitialised,
  race,
  barrier,
  stream,
  launch_error,
  hang,
  crash,
  no_kernel,
  nondeterministic,
  inaccurate,
  leak,
};

// The name in reports and case files, such as "out-of-bounds".
std::string_view name(Kind kind);
std::optional<Kind> kind_named(std::string_view text);

enum class Severity : std::uint8_t { warning, fault };

struct Dim3 {
  std::uint32_t x = 0;
  std::uint32_t y = 0;
  std::uint32_t z = 0;

  [[nodiscard]] std::uint64_t volume() const { return std::uint64_t{x} * y * z; }
  bool operator==(const Dim3&) const = default;
};

struct ThreadId {
  Dim3 block;
  Dim3 thread;
};

struct SourceLine {
  std::string file;
  int line = 0;

  bool operator==(const SourceLine&) const = default;
};

// An address inside a native call instruction, relative to its module's load address.
struct HostFrame {
  std::string module;
  std::uint64_t offset = 0;
};

// Where something happened. Device code fills `lines`. Host code fills `host`, from which the runner derives
// `lines`: reading debug information is too slow to do while a case runs.
struct Site {
  std::vector<SourceLine> lines;  // Innermost first, through inlining and calls.
  std::vector<HostFrame> host;    // Innermost first.
  std::string kernel;
  std::optional<ThreadId> thread;
};

// The bytes that a finding is about. The offset is negative before the buffer's start.
struct Place {
  std::string buffer;
  std::int64_t offset = 0;
  std::uint64_t size = 0;
};

struct Finding {
  Kind kind = Kind::wrong_value;
  Severity severity = Severity::fault;
  std::string message;
  // Tells apart faults of one kind at one line ("read x", "write y"). It holds no size or index, so it stays
  // the same while a case shrinks.
  std::string variant;
  Site site;
  std::optional<Place> place;
  std::optional<Site> related;  // The other access of a race, the other barrier, the origin of poison.
};

// Something that warpcheck cannot do, such as an instruction that it lacks. Never the user's fault.
struct Limitation {
  std::string what;  // Reads after "warpcheck lacks": "the instruction wgmma.fence".
  Site site;
};

}  // namespace warpcheck::executor
