#include "ptx/ir/types.h"

#include <array>

namespace warpcheck::ptx {
namespace {

struct TypeRow {
  std::string_view name;
  std::uint32_t size;
};

// In the order of Type.
constexpr std::array<TypeRow, 27> types{{
    {"pred", 0},  {"b8", 1},    {"b16", 2},  {"b32", 4},   {"b64", 8},    {"b128", 16},  {"u8", 1},
    {"u16", 2},   {"u32", 4},   {"u64", 8},  {"s8", 1},    {"s16", 2},    {"s32", 4},    {"s64", 8},
    {"u16x2", 4}, {"s16x2", 4}, {"f16", 2},  {"f16x2", 4}, {"bf16", 2},   {"bf16x2", 4}, {"tf32", 4},
    {"f32", 4},   {"f64", 8},   {"e4m3", 1}, {"e5m2", 1},  {"e4m3x2", 2}, {"e5m2x2", 2},
}};
static_assert(types.size() == static_cast<std::size_t>(Type::e5m2x2) + 1);

}  // namespace

std::optional<Type> type_named(std::string_view name) {
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (types[i].name == name) return static_cast<Type>(i);
  }
  return std::nullopt;
}

std::uint32_t size_of(Type type) { return types[static_cast<std::size_t>(type)].size; }

std::optional<Space> space_named(std::string_view name) {
  if (name == "global") return Space::global;
  // An address in shared memory tells whose it is.
  if (name == "shared" || name == "shared::cta" || name == "shared::cluster") return Space::shared;
  if (name == "local") return Space::local;
  if (name == "const") return Space::constant;
  if (name == "param" || name == "param::entry" || name == "param::func") return Space::param;
  return std::nullopt;
}

}  // namespace warpcheck::ptx
