#include "ptx/parse/kernel_index.h"

#include <string_view>

namespace warpcheck::ptx {
namespace {

constexpr std::size_t npos = std::string_view::npos;

// The end of the comment or the string at `at`, else of the one character.
std::size_t past_token(std::string_view text, std::size_t at) {
  const auto past = [&](std::string_view end, std::size_t from) {
    const std::size_t found = text.find(end, from);
    return found == npos ? text.size() : found + end.size();
  };
  if (text[at] == '"') return past("\"", at + 1);
  if (text[at] != '/') return at + 1;
  const std::string_view start = text.substr(at, 2);
  return start == "//" ? past("\n", at) : start == "/*" ? past("*/", at + 2) : at + 1;
}

}  // namespace

KernelIndex::KernelIndex(std::string text) : text_(std::move(text)) {
  const std::string_view all = text_;
  constexpr std::string_view keyword = ".entry";
  std::size_t copied = 0;
  std::size_t kernel = npos;  // Where the one starts that is being read.
  int depth = 0;
  for (std::size_t at = 0; at < all.size(); at = past_token(all, at)) {
    if (depth == 0 && all.substr(at).starts_with(keyword)) {
      kernel = at;
    } else if (all[at] == '{' && depth++ == 0 && kernel != npos) {
      (declared_ += all.substr(copied, at - copied)) += ';';
      copied = at;
    } else if (all[at] == '}' && --depth == 0 && kernel != npos) {
      const std::size_t name = all.find_first_not_of(" \t\r\n", kernel + keyword.size());
      const std::size_t name_end = all.find_first_of(" \t\r\n({", name);
      definitions_[std::string(all.substr(name, name_end - name))] = {kernel, at + 1 - kernel};
      copied = at + 1;
      kernel = npos;
    } else if (all[at] == ';' && depth == 0) {
      kernel = npos;
    }
  }
  declared_ += all.substr(copied);
}

std::string KernelIndex::with_only(const std::string& kernel) const {
  const auto found = definitions_.find(kernel);
  if (found == definitions_.end()) return declared_;
  return declared_ + '\n' + text_.substr(found->second.start, found->second.size);
}

}  // namespace warpcheck::ptx
