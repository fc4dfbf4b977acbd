#include "cli/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <numeric>

#include "cli/command.h"

namespace warpcheck::cli {
namespace {

std::size_t edit_distance(const std::string& a, const std::string& b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t k = 1; k < row.size(); ++k) {
      const std::size_t replaced = diagonal + (std::tolower(letter) == b[k - 1] ? 0 : 1);
      diagonal = row[k];
      row[k] = std::min({replaced, row[k] + 1, row[k - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> items(1);
  for (const char letter : text) {
    if (letter == separator) {
      items.emplace_back();
    } else {
      items.back() += letter;
    }
  }
  return items;
}

std::string join(const std::vector<std::string>& items, std::string_view separator) {
  std::string text;
  for (std::size_t k = 0; k < items.size(); ++k) text.append(k == 0 ? "" : separator).append(items[k]);
  return text;
}

std::string shell_quoted(const std::string& word) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view("_-+=.,/:@%").find(letter) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return word;
  return "'" + join(split(word, '\''), R"('\'')") + "'";
}

std::string printable(std::string_view text) {
  std::string shown;
  for (const unsigned char letter : text) {
    if ((letter < 0x20 && letter != '\n' && letter != '\t') || letter == 0x7F) {
      shown += fmt::format("\\x{:02x}", letter);
    } else {
      shown += static_cast<char>(letter);
    }
  }
  return shown;
}

std::string unknown(std::string_view what, const std::string& word, const std::vector<std::string>& known) {
  const auto distance = [&](const std::string& name) {
    return word.size() > 3 && name.find(word) != std::string::npos ? 1 : edit_distance(word, name);
  };
  const std::string& nearest = *std::ranges::min_element(known, {}, distance);
  if (distance(nearest) <= std::max<std::size_t>(2, nearest.size() / 3)) {
    return fmt::format("unknown {} '{}'; did you mean {}?", what, word, nearest);
  }
  return fmt::format("unknown {} '{}'; the choices are {}", what, word, join(known, ", "));
}

std::uint64_t parse_number(std::string_view option, const std::string& text, std::uint64_t least,
                           std::uint64_t most) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || value < least || value > most) {
    throw UsageError(
        fmt::format("{} takes a whole number from {} to {}, not '{}'", option, least, most, text));
  }
  return value;
}

}  // namespace warpcheck::cli
