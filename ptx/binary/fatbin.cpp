#include "ptx/binary/fatbin.h"

#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>

#include "ptx/binary/bytes.h"

namespace warpcheck::ptx {
namespace {

constexpr std::uint32_t wrapper_magic = 0x466243B1;
constexpr std::uint32_t header_magic = 0xBA55ED50;
constexpr std::uint16_t ptx_entry = 1;
constexpr std::uint16_t cubin_entry = 2;
constexpr std::uint64_t zstd_flag = 0x8000;
constexpr std::uint64_t lz4_flag = 0x2000;
constexpr std::uint64_t specific_flags = 0x300000;  // For a target such as sm_90a or sm_100f.
constexpr std::uint64_t max_ptx_size = std::uint64_t{1} << 28;

struct Entry {
  Bytes header;
  Bytes payload;

  [[nodiscard]] std::int64_t architecture() const { return field<std::uint32_t>(header, 28); }
  [[nodiscard]] std::uint64_t flags() const { return field<std::uint64_t>(header, 40); }
  // nvcc -arch=sm_90a also embeds PTX for plain sm_90, which a card would not run.
  [[nodiscard]] bool is_specific() const { return (flags() & specific_flags) != 0; }
};

std::string decompress(const Entry& entry, bool zstd) {
  const Bytes packed = slice(entry.payload, 0, field<std::uint32_t>(entry.header, 16));
  const auto size = field<std::uint64_t>(entry.header, 56);
  if (size > max_ptx_size || packed.size() > max_ptx_size)
    throw FormatError("the fatbin's code exceeds 256 MiB");
  // Before any memory is taken. A byte of LZ4 gives 255 at most, and four of zstd a block of 128 KiB.
  const auto declared = zstd ? ZSTD_getFrameContentSize(packed.data(), packed.size()) : size;
  if (size > packed.size() * (zstd ? 32768 : 255) ||
      (declared != size && declared != ZSTD_CONTENTSIZE_UNKNOWN)) {
    throw FormatError("the fatbin's compressed code is damaged");
  }
  std::string text(size, '\0');
  const bool whole = zstd ? ZSTD_decompress(text.data(), size, packed.data(), packed.size()) == size
                          : LZ4_decompress_safe(reinterpret_cast<const char*>(packed.data()), text.data(),
                                                static_cast<int>(packed.size()),
                                                static_cast<int>(size)) == static_cast<int>(size);
  if (!whole) throw FormatError("the fatbin's compressed code is damaged");
  return text;
}

std::string contents_of(const Entry& entry) {
  const std::uint64_t flags = entry.flags();
  if ((flags & (zstd_flag | lz4_flag)) != 0) return decompress(entry, (flags & zstd_flag) != 0);
  return {reinterpret_cast<const char*>(entry.payload.data()), entry.payload.size()};
}

std::vector<Entry> entries_of(Bytes fatbin, std::uint16_t kind) {
  if (field<std::uint32_t>(fatbin, 0) != header_magic) throw FormatError("the fatbin has a wrong magic");
  std::vector<Entry> entries;
  Bytes rest = slice(fatbin, field<std::uint16_t>(fatbin, 6), field<std::uint64_t>(fatbin, 8));
  while (!rest.empty()) {
    const Bytes header = slice(rest, 0, field<std::uint32_t>(rest, 4));
    const Entry entry{header, slice(rest, header.size(), field<std::uint64_t>(header, 8))};
    if (field<std::uint16_t>(header, 0) == kind) entries.push_back(entry);
    rest = rest.subspan(header.size() + entry.payload.size());
  }
  return entries;
}

}  // namespace

Bytes unwrap_fatbin(const void* wrapper) {
  const Bytes fields(static_cast<const std::byte*>(wrapper), 16);
  const bool is_bare = field<std::uint32_t>(fields, 0) == header_magic;
  if (!is_bare && field<std::uint32_t>(fields, 0) != wrapper_magic)
    throw FormatError("the fatbin's wrapper has a wrong magic");
  const Bytes header(is_bare ? fields.data() : field<const std::byte*>(fields, 8), 16);
  if (header.data() == nullptr || field<std::uint32_t>(header, 0) != header_magic) {
    throw FormatError("the fatbin has a wrong magic");
  }
  return {header.data(), field<std::uint16_t>(header, 6) + field<std::uint64_t>(header, 8)};
}

std::optional<std::string> extract_ptx(Bytes fatbin, int max_architecture) {
  const auto preference = [&](const Entry& entry) {
    return std::pair(entry.architecture() <= max_architecture ? entry.architecture() : -entry.architecture(),
                     entry.is_specific());
  };
  const std::vector<Entry> entries = entries_of(fatbin, ptx_entry);
  if (entries.empty()) return std::nullopt;
  std::string text = contents_of(*std::ranges::max_element(entries, {}, preference));
  text.resize(std::strlen(text.c_str()));
  return text;
}

std::optional<std::string> extract_cubin(Bytes fatbin, int architecture) {
  std::vector<Entry> entries = entries_of(fatbin, cubin_entry);
  std::erase_if(entries, [&](const Entry& entry) { return entry.architecture() != architecture; });
  if (entries.empty()) return std::nullopt;
  return contents_of(*std::ranges::max_element(entries, {}, &Entry::is_specific));
}

}  // namespace warpcheck::ptx
