#include "runner/build/diagnostics.h"

#include <cxxabi.h>

#include <array>
#include <cstdlib>
#include <vector>

#include "runner/system/text.h"

namespace warpcheck::runner {
namespace {

using executor::SourceLine;
using Lines = std::vector<std::string_view>;

constexpr std::size_t npos = std::string_view::npos;

struct Error {
  std::string_view origin;  // What stands before the word "error".
  std::string_view text;
};

std::optional<Error> error_in(std::string_view line) {
  if (line.starts_with(' ') || contains(line, ": warning"))
    return std::nullopt;  // Quoted source is indented.
  if (const std::size_t at = line.find(": undefined reference to "); at != npos) {
    return Error{line.substr(0, at + 1), line.substr(at + 2)};
  }
  constexpr std::array<std::string_view, 7> markers{
      ": error", ": fatal error", ": catastrophic error", "; error", "; fatal", "ptxas error", "nvcc fatal"};
  for (const std::string_view marker : markers) {
    if (const std::size_t at = line.find(marker); at != npos) {
      return Error{line.substr(0, at + 1), after(line.substr(at + marker.size()), ": ")};
    }
  }
  return std::nullopt;
}

// Every reading of the line as "file(12)", "file:12" or "at line 12 of file". A file's name may hold any of
// these shapes itself, so the caller picks the reading that names a real file.
std::vector<SourceLine> places_in(std::string_view line) {
  std::vector<SourceLine> places;
  if (const std::string_view rest = after(line, " at line "); leading_number(rest)) {
    places.push_back({std::string(trim(after(rest, " of "))), *leading_number(rest)});
  }
  line = trim(line);
  for (const std::string_view opening : {"In file included from ", "from "}) {
    if (line.starts_with(opening)) line.remove_prefix(opening.size());
  }
  if (before(line, ": ").ends_with("/ld")) line = after(line, ": ");
  for (std::size_t at = 0; (at = line.find_first_of(":(", at)) != npos; ++at) {
    if (const auto number = leading_number(line.substr(at + 1))) {
      places.push_back({std::string(line.substr(0, at)), *number});
    }
  }
  return places;
}

std::optional<SourceLine> own_place(std::string_view line, UserFiles& files) {
  for (const SourceLine& place : places_in(line)) {
    if (const auto& path = files.own_path(place.file)) return SourceLine{*path, place.line};
  }
  return std::nullopt;
}

// nvcc lists instantiations after an error, indented; gcc lists them and the chain of includes before it.
std::optional<SourceLine> place_from_context(const Lines& lines, std::size_t error, UserFiles& files) {
  for (std::size_t i = error + 1; i < lines.size() && lines[i].starts_with(' '); ++i) {
    if (auto place = own_place(lines[i], files)) return place;
  }
  for (std::size_t i = error; i-- > 0 && !contains(lines[i], ": warning");) {
    if (auto place = own_place(lines[i], files)) return place;
  }
  return std::nullopt;
}

// ".loc <file> <line> <column>", which for inlined code goes on "inlined_at <file> <line> <column>".
std::optional<SourceLine> own_location(std::string_view line, std::string_view ptx, UserFiles& files) {
  if (!trim(line).starts_with(".loc\t")) return std::nullopt;
  for (const std::string_view numbers : {after(line, ".loc\t"), after(line, "inlined_at ")}) {
    const std::string declaration = ".file\t" + std::string(before(numbers, " ")) + " ";
    const auto& path = files.own_path(unquote(after(ptx, declaration)));
    const std::optional<int> number = leading_number(after(numbers, " "));
    if (path && number.value_or(0) > 0) return SourceLine{*path, *number};
  }
  return std::nullopt;
}

std::optional<SourceLine> place_from_ptx(const Error& error, std::string_view ptx, UserFiles& files) {
  if (const std::optional<int> number = leading_number(after(error.origin, ", line "))) {
    std::size_t end = 0;
    for (int i = 0; i < *number && end < ptx.size(); ++i) end = std::min(ptx.find('\n', end), ptx.size()) + 1;
    const Lines lines = split(ptx.substr(0, end), '\n');
    for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
      if (auto place = own_location(*line, ptx, files)) return place;
    }
    return std::nullopt;
  }
  const std::string entry = ".entry " + std::string(before(after(error.text, "'"), "'")) + "(";
  for (const std::string_view line : split(after(ptx, entry), '\n')) {
    if (auto place = own_location(line, ptx, files)) return place;
  }
  return std::nullopt;
}

std::string with_name_demangled(std::string_view text) {
  const std::size_t at = text.find("'_Z");
  if (at == npos) return std::string(text);
  const std::string mangled(before(text.substr(at + 1), "'"));
  char* name = abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr);
  std::string result(text);
  if (name != nullptr) result.replace(at + 1, mangled.size(), name);
  std::free(name);
  return result;
}

}  // namespace

Diagnostic first_error(std::string_view output, std::string_view ptx, UserFiles& files) {
  const Lines lines = split(output, '\n');
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const std::optional<Error> error = error_in(lines[i]);
    if (!error) continue;
    // The linker's own complaint comes before this summary of it.
    if (lines[i].starts_with("collect2") && i > 0) return {printable(lines[i - 1])};

    Diagnostic diagnostic{printable(with_name_demangled(error->text))};
    if (lines[i].starts_with("ptxas")) {
      diagnostic.where = place_from_ptx(*error, ptx, files);
    } else if (!(diagnostic.where = own_place(error->origin, files))) {
      diagnostic.where = place_from_context(lines, i, files);
      if (const std::vector<SourceLine> places = places_in(error->origin); !places.empty()) {
        diagnostic.message += " (in " + std::filesystem::path(places[0].file).filename().string() + ":" +
                              std::to_string(places[0].line) + ")";
      }
    }
    return diagnostic;
  }
  return {lines.empty() ? "the compiler failed, and printed nothing" : last_line(output)};
}

std::string unquote(std::string_view text) {
  std::string result;
  for (std::size_t i = 1; i < text.size() && text[i] != '"'; ++i) {
    if (text[i] != '\\' || i + 1 == text.size()) {
      result += text[i];
    } else if (text[++i] < '0' || text[i] > '7') {
      result += text[i] == 'n' ? '\n' : text[i];
    } else {
      int code = 0;
      const std::string_view digits = text.substr(i, 3);
      i += std::from_chars(digits.data(), digits.data() + digits.size(), code, 8).ptr - digits.data() - 1;
      result += static_cast<char>(code);
    }
  }
  return result;
}

}  // namespace warpcheck::runner
