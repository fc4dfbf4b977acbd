#include "executor/machine/program.h"

#include <cxxabi.h>

#include <cstdlib>

namespace warpcheck::executor {

std::vector<SourceLine> source_lines(const ptx::Module& module, std::uint32_t innermost) {
  std::vector<SourceLine> chain;
  for (std::uint32_t at = innermost; at != 0; at = module.locations[at].inlined_at) {
    const ptx::Location& location = module.locations[at];
    const auto file = module.files.find(location.file);
    if (file != module.files.end() && location.line != 0) {
      chain.push_back({file->second, static_cast<int>(location.line)});
    }
  }
  return chain;
}

std::vector<SourceLine> Program::lines(const Instruction& instruction) const {
  return source_lines(*module, instruction.location);
}

std::string readable_name(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> text(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), &std::free);
  if (!text) return symbol;
  // Keeps what follows the last blank or "::" outside brackets, up to its parameter list.
  std::string name;
  int parentheses = 0;
  int angles = 0;
  for (const char c : std::string_view(text.get())) {
    parentheses += static_cast<int>(c == '(');
    angles += static_cast<int>(c == '<') - static_cast<int>(c == '>');
    if (parentheses == 0 && angles == 0 && (c == ' ' || c == ':')) {
      name.clear();
    } else if (parentheses == 0) {
      name += c;
    }
    parentheses -= static_cast<int>(c == ')');
  }
  constexpr std::size_t longest = 60;
  return name.size() > longest ? name.substr(0, name.find('<')) : name;
}

}  // namespace warpcheck::executor
