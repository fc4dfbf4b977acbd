// Results of compilations, kept between runs and valid while all that they depend on is unchanged.
//
// An entry is one file, which appears whole by a rename and carries a checksum. Whatever goes wrong here is a
// miss.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "runner/build/dependencies.h"

namespace warpcheck::runner {

// $WARPCHECK_CACHE_DIR, else warpcheck/ in the XDG cache folder. Empty if the user has no home.
std::filesystem::path cache_folder();

class BuildCache {
 public:
  static constexpr std::uint64_t default_capacity = std::uint64_t{2} << 30;

  // `scratch` has another name in each run, so mentions of it in keys and inputs are made relative to it.
  BuildCache(const std::filesystem::path& folder, std::filesystem::path scratch,
             std::uint64_t capacity = default_capacity);

  // A hit logs the entry's dependencies.
  [[nodiscard]] std::optional<std::string> find(const std::string& key) const;
  // Keeps nothing if an input changed after `started`, since the result may then be of its earlier contents.
  void store(const std::string& key, const std::vector<Dependency>& inputs,
             std::filesystem::file_time_type started, const std::string& result) const;

 private:
  [[nodiscard]] std::string portable(std::string text) const;
  void evict() const;

  std::filesystem::path folder_;
  std::filesystem::path scratch_;
  std::uint64_t capacity_;
};

}  // namespace warpcheck::runner
