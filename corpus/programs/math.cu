// The device math library in both precisions, against the host's in float64.
// also: --use_fast_math
// also: -G
#include <cmath>

#include "expect.h"

// Each is the device's expression and the host's, of x in (0, 1) and y in (1, 9).
#define SAME(X, expression) X(expression, expression)
// clang-format off
#define FUNCTIONS(X) \
  SAME(X, acos(x)) SAME(X, acosh(y)) SAME(X, asin(x)) SAME(X, asinh(y)) SAME(X, atan(y)) SAME(X, atan2(x, -y)) \
  SAME(X, atanh(x)) SAME(X, cbrt(-y)) SAME(X, ceil(y)) SAME(X, copysign(x, -y)) SAME(X, cos(y)) SAME(X, cosh(y)) \
  SAME(X, erf(x)) SAME(X, erfc(y)) SAME(X, exp(y)) SAME(X, exp10(y)) SAME(X, exp2(y)) SAME(X, expm1(x)) \
  SAME(X, fabs(-x)) SAME(X, fdim(y, x)) SAME(X, floor(-y)) SAME(X, fma(x, y, x)) SAME(X, fmax(x, y)) \
  SAME(X, fmin(x, y)) SAME(X, fmod(y, T(0.75))) SAME(X, hypot(x, y)) SAME(X, ilogb(x)) SAME(X, ldexp(x, 9)) \
  SAME(X, lgamma(y)) SAME(X, llrint(y)) SAME(X, llround(-y)) SAME(X, log(x)) SAME(X, log10(y)) SAME(X, log1p(x)) \
  SAME(X, log2(y)) SAME(X, logb(y)) SAME(X, lrint(y)) SAME(X, lround(y)) SAME(X, nearbyint(y)) \
  SAME(X, nextafter(x, y)) SAME(X, pow(y, x)) SAME(X, pow(y, 3)) SAME(X, remainder(y, T(0.75))) SAME(X, rint(y)) \
  SAME(X, round(y)) SAME(X, scalbn(x, -3)) SAME(X, scalbln(x, 4L)) SAME(X, sin(y)) SAME(X, sinh(y)) SAME(X, sqrt(y)) \
  SAME(X, tan(x)) SAME(X, tanh(y)) SAME(X, tgamma(y)) SAME(X, trunc(y)) SAME(X, j0(y)) SAME(X, j1(y)) \
  SAME(X, jn(3, y)) SAME(X, y0(y)) SAME(X, y1(y)) SAME(X, yn(2, y)) SAME(X, isfinite(y) + 2 * isnan(x)) \
  SAME(X, frexp(y, &whole) * 4) SAME(X, modf(y, &part)) SAME(X, remquo(y, T(0.75), &whole)) \
  SAME(X, sin(double(y) * 0x1p60)) \
  X(rsqrt(y), 1 / sqrt(y)) X(rcbrt(y), 1 / cbrt(y)) X(sinpi(x), sin(M_PI * x)) X(cospi(x), cos(M_PI * x)) \
  X(erf(erfinv(x)), x) X(erfc(erfcinv(x)), x) X(erfcx(y), exp(y * y) * erfc(y)) \
  X(normcdf(x), erfc(-x / sqrt(2.0)) / 2) X(normcdf(normcdfinv(x)), x) X(rhypot(double(x), double(y)), 1 / hypot(x, y)) \
  X(norm3d(x, y, x), sqrt(2 * x * x + y * y)) X(rnorm4d(x, y, x, y), 1 / sqrt(2 * x * x + 2 * y * y)) \
  X(cyl_bessel_i0(x), std::cyl_bessel_i(0, x)) X(cyl_bessel_i1(y), std::cyl_bessel_i(1, y)) \
  X((sincos(y, &part, &other), part - other), sin(y) - cos(y)) \
  X((sincospi(x, &part, &other), part + other), sin(M_PI * x) + cos(M_PI * x))
#define FLOAT_INTRINSICS(X) \
  X(__expf(y), exp(y)) X(__exp10f(x), exp10(x)) X(__logf(y), log(y)) X(__log2f(y), log2(y)) X(__log10f(y), log10(y)) \
  X(__sinf(x), sin(x)) X(__cosf(x), cos(x)) X(__tanf(x), tan(x)) X(__powf(y, x), pow(y, x)) X(__fdividef(x, y), x / y) \
  X(__saturatef(y - 3), fmin(fmax(y - 3, 0), 1)) X(__frsqrt_rn(y), 1 / sqrt(y)) X(__fdiv_ru(x, y), x / y) \
  X(__frcp_rd(y), 1 / y) X(__fsqrt_rz(y), sqrt(y)) X(__fmaf_ieee_rn(x, y, x), x * y + x) \
  X(norm3df(x, y, x), sqrt(2 * x * x + y * y)) X(rhypotf(x, y), 1 / hypot(x, y)) X(j0f(y), j0(y)) X(ynf(2, y), yn(2, y))
// clang-format on

constexpr int count = 64;
constexpr int most_functions = 128;

template <class T>
__global__ void evaluate(const T* xs, const T* ys, double* results) {
  const T x = xs[threadIdx.x];
  const T y = ys[threadIdx.x];
  T part = 0;
  T other = 0;
  int whole = 0;
  results += threadIdx.x * most_functions;
#define X(device, host) *results++ = device;
  FUNCTIONS(X)
  if constexpr (sizeof(T) == 4) {
    FLOAT_INTRINSICS(X)
  }
#undef X
}

template <class Device>
void check(double tolerance) {
  const auto xs = tabulate<Device>(count, [](int n) { return (n + 0.7) / (count + 1); });
  const auto ys = tabulate<Device>(count, [](int n) { return 1.03 + n * 0.123; });
  const DeviceArray<double> results(std::vector<double>(count * most_functions));
  evaluate<Device><<<1, count>>>(DeviceArray(xs), DeviceArray(ys), results);
  const std::vector<double> all = results.read();
  for (int n = 0; n < count; ++n) {
    using T = double;
    const double x = xs[n];
    const double y = ys[n];
    double part = 0;
    int whole = 0;
    const double* got = &all[n * most_functions];
    const auto compare = [&](const char* name, double wanted) {
      const bool close = std::abs(*got - wanted) <= tolerance * (1 + std::abs(wanted));
      if (!close) std::printf("%s at x = %g, y = %g: %.17g, not %.17g\n", name, x, y, *got, wanted);
      EXPECT(close);
      ++got;
    };
    using std::isfinite, std::isnan;
#define X(device, host) compare(#device, host);
    FUNCTIONS(X)
    if constexpr (sizeof(Device) == 4) {
      FLOAT_INTRINSICS(X)
    }
#undef X
  }
}

int main() {
  check<float>(4e-6);
  check<double>(1e-11);
}
