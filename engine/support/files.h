// Reads and writes whole files. A write that fails or is interrupted leaves what was there.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "runner/subject.h"

namespace warpcheck::engine {

// The user's file cannot be used.
inline runner::LoadError unusable(const std::string& why, std::optional<executor::SourceLine> where = {}) {
  return {runner::LoadError::Blame::unusable, why, std::move(where)};
}

inline constexpr std::size_t largest_source = std::size_t{16} << 20;

// These throw std::system_error, whose code says why. Writes create missing folders.
std::string read_file(const std::filesystem::path& path, std::size_t most_bytes);
void replace_file(const std::filesystem::path& path, const std::string& text);
// Writes "a.json" in `folder`, or "a-2.json" and so on if the name is taken by other contents.
std::filesystem::path add_file(const std::filesystem::path& folder, const std::filesystem::path& name,
                               const std::string& text);

// The file's lines without their ends, long ones cut short. None if it cannot be read.
std::vector<std::string> source_lines(const std::string& path, std::size_t longest = 200);

}  // namespace warpcheck::engine
