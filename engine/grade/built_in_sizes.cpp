#include "engine/grade/built_in_sizes.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <set>

#include "engine/support/text.h"
#include "problems/problem.h"
#include "runner/system/files.h"

namespace warpcheck::engine {
namespace {

namespace fs = std::filesystem;

// What the text may import, include or build.
std::set<fs::path> names_of_sources(std::string text) {
  constexpr std::array<std::string_view, 6> extensions{".cu", ".cuh", ".cpp", ".cc", ".h", ".hpp"};
  std::ranges::replace_if(
      text, [](unsigned char c) { return !std::isalnum(c) && c != '_' && c != '.' && c != '/'; }, ' ');
  std::set<fs::path> names;
  for (const std::string& word : split(text, ' '))
    names.insert(std::ranges::count(extensions, fs::path(word).extension().string()) != 0 ? word
                                                                                          : word + ".py");
  return names;
}

}  // namespace

std::vector<std::size_t> built_in_sizes(const Session& session) {
  const fs::path file = fs::absolute(session.source()).lexically_normal();
  const fs::path folder = file.parent_path();
  std::set<fs::path> seen{file};
  std::vector<std::string> texts{runner::read_file(file).value_or("")};
  for (std::size_t k = 0; k < texts.size(); ++k) {
    for (const fs::path& name : names_of_sources(texts[k])) {
      const fs::path path = (folder / name).lexically_normal();
      std::error_code absent;
      if (fs::is_regular_file(path, absent) && runner::is_inside(path, folder) && seen.insert(path).second)
        texts.push_back(runner::read_file(path).value_or(""));
    }
  }
  return session.loaded.problem->sizes_spelt_in(texts);
}

}  // namespace warpcheck::engine
