// Runs every path of the library on a GPU, and what only a GPU can show: graphs and concurrent streams.
// It is also the program to run under compute-sanitizer.
#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <random>
#include <stdexcept>
#include <vector>

#include "kernels/warpcheck_kernels.h"

namespace {

void require(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

// Device memory that starts `offset` elements into its allocation, and ends with it.
template <class T>
class Array {
 public:
  Array(std::size_t size, int offset) : size_(size), offset_(offset) {
    require(cudaMalloc(&base_, (size + offset) * sizeof(T)));
  }
  Array(const std::vector<T>& values, int offset) : Array(values.size(), offset) {
    require(cudaMemcpy(get(), values.data(), size_ * sizeof(T), cudaMemcpyHostToDevice));
    require(cudaDeviceSynchronize());
  }
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  ~Array() { cudaFree(base_); }

  [[nodiscard]] T* get() const { return static_cast<T*>(base_) + offset_; }

  [[nodiscard]] std::vector<T> read() const {
    std::vector<T> values(size_);
    require(cudaDeviceSynchronize());
    require(cudaMemcpy(values.data(), get(), size_ * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  void* base_ = nullptr;
  std::size_t size_;
  int offset_;
};

template <class T>
struct Api;

template <>
struct Api<float> {
  static constexpr auto matmul = triu_matmul;
  static constexpr auto scale = scalar_mul;
  static constexpr auto loss = triplet_loss;
};

template <>
struct Api<double> {
  static constexpr auto matmul = triu_matmul_f64;
  static constexpr auto scale = scalar_mul_f64;
  static constexpr auto loss = triplet_loss_f64;
};

template <class T>
class Gpu : public testing::Test {
 protected:
  static constexpr long double kRoundoff = std::numeric_limits<T>::epsilon() / 2;

  void SetUp() override {
    int devices = 0;
    if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) GTEST_SKIP() << "There is no GPU.";
    require(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
  }

  void TearDown() override {
    if (stream_ != nullptr) cudaStreamDestroy(stream_);
  }

  // Of either sign, with exponents spread over `binades` up from `lowest`.
  std::vector<T> draw(int64_t count, int lowest = -2, int binades = 3) {
    std::vector<T> values(count);
    for (T& value : values) {
      const uint64_t bits = random_();
      const double fraction = (1 + static_cast<double>(bits >> 12) * 0x1p-52) * (bits % 2 == 0 ? 1 : -1);
      value = static_cast<T>(std::ldexp(fraction, lowest + static_cast<int>(bits / 2 % 2048 % binades)));
    }
    return values;
  }

  std::vector<T> triangle(int64_t n, int lowest = -2, int binades = 3) {
    std::vector<T> values = draw(n * n, lowest, binades);
    for (int64_t i = 0; i < n; ++i) std::fill_n(&values[i * n], i, T{0});
    return values;
  }

  // Checks the zeros, and every `step`-th element above them against the bound of docs/operators.md.
  void check_product(const std::vector<T>& a, const std::vector<T>& b, int64_t n, int offset, int step = 1) {
    const Array<T> left(a, offset);
    const Array<T> right(b, 0);
    const Array<T> product(n * n, offset);
    require(Api<T>::matmul(left.get(), right.get(), product.get(), n, stream_));
    const std::vector<T> c = product.read();
    for (int64_t index = 0; index < n * n; ++index) {
      const int64_t i = index / n;
      const int64_t j = index % n;
      if (j >= i && index % step != 0) continue;
      long double sum = 0;
      long double magnitude = 0;
      for (int64_t k = i; k <= j; ++k) {
        const long double term = static_cast<long double>(a[i * n + k]) * b[k * n + j];
        sum += term;
        magnitude += std::abs(term);
      }
      if (c[index] == sum || std::abs(c[index] - sum) <= (j - i + 33) * kRoundoff * magnitude) continue;
      FAIL() << "n = " << n << ": c[" << i << ", " << j << "] is " << c[index] << ", not " << sum;
    }
  }

  struct Triplets {
    int64_t batch;
    int64_t dim;
    std::vector<T> anchor, positive, negative;
  };

  Triplets triplets(int64_t batch, int64_t dim) {
    return {batch, dim, draw(batch * dim), draw(batch * dim), draw(batch * dim)};
  }

  T loss_of(const Triplets& in, T margin, int offset) {
    const Array<T> anchor(in.anchor, offset);
    const Array<T> positive(in.positive, 0);
    const Array<T> negative(in.negative, offset);
    const Array<T> loss(1, 0);
    require(Api<T>::loss(anchor.get(), positive.get(), negative.get(), loss.get(), in.batch, in.dim, margin,
                         stream_));
    return loss.read()[0];
  }

  template <class Call>
  void run_as_graph(const Call& call) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t runnable = nullptr;
    require(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal));
    require(call());
    require(cudaStreamEndCapture(stream_, &graph));
    require(cudaGraphInstantiate(&runnable, graph, 0));
    require(cudaGraphLaunch(runnable, stream_));
    require(cudaStreamSynchronize(stream_));
    require(cudaGraphExecDestroy(runnable));
    require(cudaGraphDestroy(graph));
  }

  cudaStream_t stream_ = nullptr;
  std::mt19937_64 random_{5};
};

using Types = testing::Types<float, double>;
TYPED_TEST_SUITE(Gpu, Types);

// First, so that the library creates its pool during the capture.
TYPED_TEST(Gpu, TheLossCanBeCapturedInAGraph) {
  using T = TypeParam;
  const auto in = this->triplets(300, 500);
  const Array<T> anchor(in.anchor, 0);
  const Array<T> positive(in.positive, 0);
  const Array<T> negative(in.negative, 0);
  const Array<T> loss(1, 0);
  this->run_as_graph([&] {
    return Api<T>::loss(anchor.get(), positive.get(), negative.get(), loss.get(), 300, 500, 1, this->stream_);
  });
  EXPECT_EQ(loss.read()[0], this->loss_of(in, 1, 0));
}

TYPED_TEST(Gpu, AProductHasTheSameBitsInAGraphAndAtAnyAlignment) {
  using T = TypeParam;
  constexpr int64_t n = 200;
  const Array<T> a(this->triangle(n), 0);
  const Array<T> direct(n * n, 0);
  const Array<T> captured(n * n, 1);
  this->run_as_graph([&] { return Api<T>::matmul(a.get(), a.get(), captured.get(), n, this->stream_); });
  require(Api<T>::matmul(a.get(), a.get(), direct.get(), n, this->stream_));
  EXPECT_EQ(captured.read(), direct.read());
}

TYPED_TEST(Gpu, LossesOnConcurrentStreamsDoNotMix) {
  using T = TypeParam;
  // More streams than have scratch of their own.
  constexpr int calls = 40;
  std::vector<cudaStream_t> streams{cudaStreamPerThread};
  while (streams.size() < calls / 2)
    require(cudaStreamCreateWithFlags(&streams.emplace_back(), cudaStreamNonBlocking));
  const auto in = this->triplets(300, 500);
  const Array<T> anchor(in.anchor, 0);
  const Array<T> positive(in.positive, 0);
  const Array<T> negative(in.negative, 0);
  const Array<T> losses(calls, 0);
  const auto queue = [&](int i, int margin) {
    require(Api<T>::loss(anchor.get(), positive.get(), negative.get(), losses.get() + i, 300, 500, margin,
                         streams[i / 2]));
  };
  // compute-sanitizer's initcheck can fail if a pool allocates while other streams' kernels run. So the first
  // streams take their slots now, and later go last.
  for (int i = 0; i < calls; ++i) {
    queue(i, calls + 1);
    require(cudaDeviceSynchronize());
  }
  for (int i = calls - 1; i >= 0; --i) queue(i, i + 1);
  const std::vector<T> results = losses.read();
  for (int i = 0; i < calls; ++i) EXPECT_EQ(results[i], this->loss_of(in, i + 1, 0));
  for (std::size_t i = 1; i < streams.size(); ++i) require(cudaStreamDestroy(streams[i]));
}

TYPED_TEST(Gpu, TheLossIsAccurateAndTheSameAtAnyAlignment) {
  const std::pair<int64_t, int64_t> shapes[] = {
      {1, 1},    {5, 0},     {7, 2},     {9001, 1},  {6000, 2},   {5000, 3},  {33, 36},  {3, 1000},
      {70, 515}, {21, 4096}, {1, 70001}, {40, 4100}, {2, 300000}, {1001, 77}, {67, 510}, {2049, 7}};
  for (const auto& [batch, dim] : shapes) {
    const auto in = this->triplets(batch, dim);
    const auto distance = [&in](const std::vector<TypeParam>& other, int64_t row) {
      long double sum = 0;
      for (int64_t i = row * in.dim; i < (row + 1) * in.dim; ++i) {
        const long double difference = static_cast<long double>(in.anchor[i]) - other[i] + TypeParam(1e-6);
        sum += difference * difference;
      }
      return std::sqrt(sum);
    };
    long double want = 0;
    long double scale = 0;
    for (int64_t row = 0; row < batch; ++row) {
      const long double near = distance(in.positive, row);
      const long double far = distance(in.negative, row);
      want += std::max(2 + near - far, 0.0L) / batch;
      scale += (2 + near + far) / batch;
    }
    const TypeParam got = this->loss_of(in, 2, 0);
    EXPECT_LE(std::abs(got - want), 8 * this->kRoundoff * scale) << batch << " x " << dim;
    EXPECT_EQ(got, this->loss_of(in, 2, 1)) << batch << " x " << dim;
  }
  EXPECT_TRUE(std::isnan(this->loss_of(this->triplets(0, 3), 1, 0)));
}

TYPED_TEST(Gpu, ScalingIsExactAtAnyAlignmentAndInPlace) {
  using T = TypeParam;
  for (const int64_t count : {1, 3, 64, 2049, 9001}) {
    const std::vector<T> values = this->draw(count, std::numeric_limits<T>::min_exponent - 20, 60);
    std::vector<T> want = values;
    for (T& value : want) value *= T(3.14);
    for (const int offset : {0, 1, 31}) {
      const Array<T> x(values, offset % 2);
      const Array<T> y(count, offset);
      require(Api<T>::scale(x.get(), T(3.14), y.get(), count, this->stream_));
      require(Api<T>::scale(x.get(), T(3.14), x.get(), count, this->stream_));
      EXPECT_EQ(y.read(), want);
      EXPECT_EQ(x.read(), want);
    }
  }
}

TYPED_TEST(Gpu, ProductsMeetTheBoundAtRaggedSizesAndAnyAlignment) {
  for (const int64_t n : {1, 4, 31, 64, 65, 129, 132, 259, 452}) {
    for (const int offset : {0, 1}) this->check_product(this->triangle(n), this->triangle(n), n, offset);
  }
}

TYPED_TEST(Gpu, ProductsMeetTheBoundOverEveryRangeOfMagnitudes) {
  for (const int64_t n : {67, 136, 199}) {
    for (const int binades : {1, 28, 29, 30, 60}) {
      this->check_product(this->triangle(n, -30, binades), this->triangle(n, -30, binades), n, 0);
    }
    this->check_product(this->triangle(n, -130, 10), this->triangle(n, 110, 17), n, 0);
    this->check_product(this->triangle(n, -62, 2), this->triangle(n, -62, 2), n, 0);
  }
}

TYPED_TEST(Gpu, AnInfiniteTermGivesInfinityAndLeavesTheZeros) {
  constexpr int64_t n = 140;
  auto a = this->triangle(n);
  a[70 * n + 70] = std::numeric_limits<TypeParam>::infinity();
  this->check_product(a, this->triangle(n), n, 0);
}

TYPED_TEST(Gpu, LargeProductsMeetTheBound) {
  for (const int64_t n : {1667, 3584, 5251})
    this->check_product(this->triangle(n), this->triangle(n), n, 0, 4099);
}

TYPED_TEST(Gpu, TheLossStillWorksAfterTheDeviceIsReset) {
  const auto in = this->triplets(300, 500);
  const TypeParam before = this->loss_of(in, 1, 0);
  this->stream_ = nullptr;
  require(cudaDeviceReset());
  EXPECT_EQ(this->loss_of(in, 1, 0), before);
}

using GpuIndices = Gpu<float>;

TEST_F(GpuIndices, AWindowUpToTheLastPairIsRight) {
  for (const int64_t n : {int64_t{1}, int64_t{60}, int64_t{INT32_MAX}}) {
    std::vector<int64_t> want_rows;
    std::vector<int64_t> want_cols;
    for (int64_t i = std::max<int64_t>(n - 60, 0); i < n; ++i) {
      for (int64_t j = i; j < n; ++j) {
        want_rows.push_back(i);
        want_cols.push_back(j);
      }
    }
    const int64_t count = std::ssize(want_rows);
    for (const int offset : {0, 1, 2, 3}) {
      const Array<int64_t> rows(count, offset % 2);
      const Array<int64_t> cols(count, offset / 2);
      require(triu_indices(n, n * (n + 1) / 2 - count, count, rows.get(), cols.get(), stream_));
      EXPECT_EQ(rows.read(), want_rows);
      EXPECT_EQ(cols.read(), want_cols);
    }
  }
}

}  // namespace
