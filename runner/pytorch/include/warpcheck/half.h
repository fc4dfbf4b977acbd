// c10::Half and c10::BFloat16: 16 bits in memory, with the arithmetic done in float.
#pragma once

#include "errors.h"

#if defined(__CUDACC__) && defined(WARPCHECK_HALF)
#define WARPCHECK_CUDA_HALF
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

namespace warpcheck::thin {

template <typename To, typename From>
C10_HOST_DEVICE To same_bits(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

C10_HOST_DEVICE inline uint16_t half_bits(float value) {
#ifdef __CUDA_ARCH__
  uint16_t bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
#else
  const uint16_t sign = std::signbit(value) ? 0x8000 : 0;
  const float size = std::fabs(value);
  if (std::isnan(size)) return sign | 0x7E00;
  if (size >= 65520.0F) return sign | 0x7C00;
  // A significand that rounds up to 2048 carries into the exponent by itself.
  const int exponent = size < 0x1p-14F ? -14 : std::ilogb(size);
  return sign | (((exponent + 14) << 10) + static_cast<int>(std::nearbyint(std::ldexp(size, 10 - exponent))));
#endif
}

C10_HOST_DEVICE inline float half_value(uint16_t bits) {
#ifdef __CUDA_ARCH__
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
#else
  const int exponent = (bits >> 10) & 31;
  const int fraction = bits & 1023;
  const float size = exponent == 31  ? (fraction == 0 ? INFINITY : NAN)
                     : exponent == 0 ? std::ldexp(static_cast<float>(fraction), -24)
                                     : std::ldexp(static_cast<float>(fraction + 1024), exponent - 25);
  return (bits & 0x8000) != 0 ? -size : size;
#endif
}

C10_HOST_DEVICE inline uint16_t bfloat_bits(float value) {
  const auto bits = same_bits<uint32_t>(value);
  return value != value ? 0x7FC0 : (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16;
}

C10_HOST_DEVICE inline float bfloat_value(uint16_t bits) { return same_bits<float>(uint32_t{bits} << 16); }

}  // namespace warpcheck::thin

#define WARPCHECK_MIXED_OPERATOR(Type, op, Other, Result)                                       \
  friend C10_HOST_DEVICE Result operator op(Type a, Other b) { return Result(a) op Result(b); } \
  friend C10_HOST_DEVICE Result operator op(Other a, Type b) { return Result(a) op Result(b); }

#define WARPCHECK_OPERATOR(Type, op)                                                                     \
  friend C10_HOST_DEVICE Type operator op(const Type& a, const Type& b) { return float(a) op float(b); } \
  friend C10_HOST_DEVICE Type& operator op##=(Type& a, const Type& b) { return a = a op b; }             \
  friend C10_HOST_DEVICE float& operator op##=(float& a, const Type& b) { return a op## = float(b); }    \
  WARPCHECK_MIXED_OPERATOR(Type, op, float, float)                                                       \
  WARPCHECK_MIXED_OPERATOR(Type, op, double, double)                                                     \
  WARPCHECK_MIXED_OPERATOR(Type, op, int, Type)                                                          \
  WARPCHECK_MIXED_OPERATOR(Type, op, int64_t, Type)

#ifdef WARPCHECK_CUDA_HALF
#define WARPCHECK_CUDA_CONVERSIONS(Type, Native)                                                \
  C10_HOST_DEVICE Type(const Native& value) : x(warpcheck::thin::same_bits<uint16_t>(value)) {} \
  C10_HOST_DEVICE operator Native() const { return warpcheck::thin::same_bits<Native>(x); }
#else
#define WARPCHECK_CUDA_CONVERSIONS(Type, Native)
#endif

#define WARPCHECK_SHORT_FLOAT(Type, Native, codec)                                       \
  struct alignas(2) Type {                                                               \
    struct from_bits_t {};                                                               \
    C10_HOST_DEVICE static constexpr from_bits_t from_bits() { return {}; }              \
    Type() = default;                                                                    \
    C10_HOST_DEVICE constexpr Type(uint16_t bits, from_bits_t) : x(bits) {}              \
    C10_HOST_DEVICE Type(float value) : x(warpcheck::thin::codec##_bits(value)) {}       \
    C10_HOST_DEVICE operator float() const { return warpcheck::thin::codec##_value(x); } \
    WARPCHECK_CUDA_CONVERSIONS(Type, Native)                                             \
    friend C10_HOST_DEVICE Type operator-(const Type& a) { return -float(a); }           \
    WARPCHECK_OPERATOR(Type, +)                                                          \
    WARPCHECK_OPERATOR(Type, -)                                                          \
    WARPCHECK_OPERATOR(Type, *)                                                          \
    WARPCHECK_OPERATOR(Type, /)                                                          \
    uint16_t x;                                                                          \
  }

namespace c10 {

WARPCHECK_SHORT_FLOAT(Half, __half, half);
WARPCHECK_SHORT_FLOAT(BFloat16, __nv_bfloat16, bfloat);

}  // namespace c10

#if defined(__CUDA_ARCH__) && defined(WARPCHECK_HALF)
inline __device__ c10::Half __ldg(const c10::Half* address) {
  return {__ldg(&address->x), c10::Half::from_bits()};
}
inline __device__ c10::BFloat16 __ldg(const c10::BFloat16* address) {
  return {__ldg(&address->x), c10::BFloat16::from_bits()};
}
#endif

#define WARPCHECK_LIMITS(Type, precision, smallest, largest, step, infinite)           \
  template <>                                                                          \
  struct std::numeric_limits<Type> {                                                   \
    static constexpr bool is_specialized = true, is_signed = true, is_integer = false; \
    static constexpr bool has_infinity = true, has_quiet_NaN = true;                   \
    static constexpr int digits = precision;                                           \
    static constexpr Type min() { return {smallest, Type::from_bits()}; }              \
    static constexpr Type max() { return {largest, Type::from_bits()}; }               \
    static constexpr Type lowest() { return {0x8000 | (largest), Type::from_bits()}; } \
    static constexpr Type epsilon() { return {step, Type::from_bits()}; }              \
    static constexpr Type infinity() { return {infinite, Type::from_bits()}; }         \
    static constexpr Type quiet_NaN() { return {0x7FFF, Type::from_bits()}; }          \
  }

WARPCHECK_LIMITS(c10::Half, 11, 0x0400, 0x7BFF, 0x1400, 0x7C00);
WARPCHECK_LIMITS(c10::BFloat16, 8, 0x0080, 0x7F7F, 0x3C00, 0x7F80);
