// The little parsing that tools' output needs.
#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warpcheck::runner {

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// Leaves out empty parts.
inline std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(separator), text.size());
    if (end > 0) parts.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

inline std::string_view trim(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t\r\n") + 1 - first);
}

// What follows the first `marker`; empty if there is none.
inline std::string_view after(std::string_view text, std::string_view marker) {
  const std::size_t at = text.find(marker);
  return at == std::string_view::npos ? std::string_view{} : text.substr(at + marker.size());
}

// What precedes the first `marker`; everything if there is none.
inline std::string_view before(std::string_view text, std::string_view marker) {
  return text.substr(0, text.find(marker));
}

inline std::optional<int> leading_number(std::string_view text) {
  int number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc{}) return std::nullopt;
  return number;
}

// Fit to stand inside a message: one line of bounded length, with no control characters.
inline std::string printable(std::string_view text, std::size_t limit = 400) {
  text = trim(text);
  std::size_t size = std::min(text.size(), limit);
  while (size > 0 && size < text.size() && (text[size] & 0xC0) == 0x80) --size;  // Keeps UTF-8 whole.
  std::string line(text.substr(0, size));
  std::replace_if(
      line.begin(), line.end(), [](unsigned char c) { return c < 0x20 || c == 0x7F; }, ' ');
  return size < text.size() ? line + "..." : line;
}

inline std::string last_line(std::string_view text) {
  text = trim(text);
  return printable(text.substr(text.rfind('\n') + 1));
}

}  // namespace warpcheck::runner
