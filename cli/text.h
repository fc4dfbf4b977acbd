// Text for people and for shells.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace warpcheck::cli {

std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& items, std::string_view separator);

// One word of a POSIX shell, whatever it holds.
std::string shell_quoted(const std::string& word);

// A user's text with its control characters spelt out, but for newlines and tabs: it cannot steer a terminal.
std::string printable(std::string_view text);

// "unknown operator 'scalar_mull'; did you mean scalar_mul?", or else with the list of known ones.
std::string unknown(std::string_view what, const std::string& word, const std::vector<std::string>& known);

// Throws UsageError unless `text` is a decimal number in [least, most].
std::uint64_t parse_number(std::string_view option, const std::string& text, std::uint64_t least,
                           std::uint64_t most);

}  // namespace warpcheck::cli
