// torch.nn.TripletMarginLoss, in one read of the inputs.
//
// Blocks leave partial results in scratch memory, and one block adds them up in a fixed order, so the same
// values always give the same bits. A batch that fits one block takes one launch and no scratch.
#include "../common/arguments.h"
#include "../common/follow.cuh"
#include "../common/pack.cuh"
#include "../warpcheck_kernels.h"
#include "plan.h"
#include "stream_scratch.cuh"

namespace warpcheck::kernels {
namespace {

// Aiming at more blocks on a multiprocessor, the compiler would save registers by waiting for each load.
constexpr int min_blocks = 2;
#if __CUDA_ARCH__ >= 800
constexpr int min_ragged_blocks = 5;
#else
constexpr int min_ragged_blocks = 4;  // No more fit.
#endif

template <class T>
struct Triplets {
  const T* anchor;
  const T* positive;
  const T* negative;
  int64_t batch;
  int64_t dim;
  T margin;
};

// The squared distances from an anchor, or a part of them.
template <class T>
struct alignas(2 * sizeof(T)) Squares {
  T positive;
  T negative;

  __device__ void add(T to_positive, T to_negative) {
    positive = fma(to_positive, to_positive, positive);
    negative = fma(to_negative, to_negative, negative);
  }
};

template <class T>
__device__ T add_across(T value, int lanes) {
  for (int offset = lanes / 2; offset > 0; offset /= 2) value += __shfl_xor_sync(~0U, value, offset);
  return value;
}

template <class T>
__device__ Squares<T> add_across(Squares<T> value, int lanes) {
  return {add_across(value.positive, lanes), add_across(value.negative, lanes)};
}

// Gives each thread its team's sum. The whole block must call it. A kernel's calls for one type count their
// `turn`, since the previous one may still be reading its buffer.
template <class Value>
__device__ Value team_sum(Value value, int team_size, unsigned turn = 0) {
  if (team_size <= warp_size) return add_across(value, team_size);
  __shared__ Value buffers[2][warp_size];
  Value* const warp_sums = buffers[turn % 2];
  const unsigned warp = threadIdx.x / warp_size;
  const unsigned warps = team_size / warp_size;
  value = add_across(value, warp_size);
  if (threadIdx.x % warp_size == 0) warp_sums[warp] = value;
  __syncthreads();
  return add_across(warp_sums[(warp & ~(warps - 1)) + (threadIdx.x & (warps - 1))], warps);
}

__device__ int team_rank(int team_size) { return static_cast<int>(threadIdx.x) & (team_size - 1); }

// Calls visit(to_positive, to_negative, count) with the differences in this thread's packs of the `length`
// elements from `start`. Those from `count` on are zero. Neither the values nor their order depend on
// `aligned`.
template <bool aligned, int packs = loss_plan::packs_in_flight, class T, class Visit>
__device__ void for_differences(const Triplets<T>& in, int64_t start, int length, int team_size,
                                const Visit& visit) {
  constexpr T epsilon = 1e-6;
  const int stride = team_size * Pack<T>::size;
#pragma unroll 1
  for (int first = team_rank(team_size) * Pack<T>::size; first < length; first += packs * stride) {
    Pack<T> anchor[packs];
    Pack<T> positive[packs];
    Pack<T> negative[packs];
#pragma unroll
    for (int p = 0; p < packs; ++p) {
      const int at = first + p * stride;
      anchor[p] = stream_first<aligned>(in.anchor + start + at, length - at);
      positive[p] = stream_first<aligned>(in.positive + start + at, length - at);
      negative[p] = stream_first<aligned>(in.negative + start + at, length - at);
    }
#pragma unroll
    for (int p = 0; p < packs; ++p) {
      const int count = length - (first + p * stride);
      Pack<T> to_positive;
      Pack<T> to_negative;
#pragma unroll
      for (int i = 0; i < Pack<T>::size; ++i) {
        const T shift = (aligned ? 0 : i) < count ? epsilon : 0;
        to_positive.at[i] = anchor[p].at[i] - positive[p].at[i] + shift;
        to_negative.at[i] = anchor[p].at[i] - negative[p].at[i] + shift;
      }
      visit(to_positive, to_negative, count);
    }
  }
}

// The team's sums over `length` elements from `start`.
template <bool aligned, class T>
__device__ Squares<T> sum_squares(const Triplets<T>& in, int64_t start, int length, int team_size,
                                  unsigned turn = 0) {
  Squares<T> sums{};
  for_differences<aligned>(in, start, length, team_size, [&](Pack<T> to_positive, Pack<T> to_negative, int) {
#pragma unroll
    for (int i = 0; i < Pack<T>::size; ++i) sums.add(to_positive.at[i], to_negative.at[i]);
  });
  return team_sum(sums, team_size, turn);
}

__device__ double root(double squares) { return sqrt(squares); }

// As sqrt, without the branch that keeps it from overlapping its neighbours. That branch serves numbers below
// 2^-100, and a difference that had epsilon added is zero or above 2^-45.
__device__ float root(float squares) {
  float inverse;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(squares));
  const float guess = squares * inverse;
  // Zero, Inf and NaN are their own roots.
  return isnan(guess) ? squares : fmaf(fmaf(-guess, guess, squares), 0.5F * inverse, guess);
}

template <class T>
__device__ T hinge(T to_positive, T to_negative, T margin) {
  const T loss = margin + (to_positive - to_negative);
  return loss < 0 ? 0 : loss;  // Unlike fmax, this keeps a NaN.
}

template <class T>
__device__ T hinge(Squares<T> squares, T margin) {
  return hinge(root(squares.positive), root(squares.negative), margin);
}

// The sum of row_loss(row, turn) over this block's rows. Every thread calls row_loss, also for rows past the
// batch.
template <class RowLoss>
__device__ double sum_rows(const Teams& teams, int64_t batch, const RowLoss& row_loss) {
  double sum = 0;
  int64_t row = teams.row(blockIdx.x, 0, static_cast<int>(threadIdx.x));
  const int step = teams.per_block();
  for (int64_t pass = 0; pass < teams.passes; ++pass, row += step) {
    const double loss = row_loss(row, static_cast<unsigned>(pass));
    if (row < batch && team_rank(teams.team_size) == 0) sum += loss;
  }
  return step == 1 ? sum : team_sum(sum, teams.threads);
}

template <class T>
__device__ void store_mean(T* loss, double sum, int64_t batch) {
  if (threadIdx.x == 0) *loss = static_cast<T>(sum / static_cast<double>(batch));
}

// A lone block writes the loss. Several write their sums.
template <class T>
__device__ void store_block_sum(double sum, int64_t batch, double* block_sums, T* loss) {
  if (gridDim.x == 1) {
    store_mean(loss, sum, batch);
  } else if (threadIdx.x == 0) {
    block_sums[blockIdx.x] = sum;
  }
}

template <class T, bool aligned>
__global__ void __launch_bounds__(loss_plan::max_threads, min_blocks)
    sum_whole_rows(const Triplets<T> in, const LossPlan plan, double* block_sums, T* loss) {
  admit_follower();
  const double sum = sum_rows(plan.teams, in.batch, [&](int64_t row, unsigned turn) {
    const int length = row < in.batch ? plan.segment_length : 0;
    return hinge(sum_squares<aligned>(in, row * in.dim, length, plan.teams.team_size, turn), in.margin);
  });
  store_block_sum(sum, in.batch, block_sums, loss);
}

struct Segment {
  int64_t start;
  int length;
};

template <class T>
__device__ Segment segment_of_batch(const Triplets<T>& in, const LossPlan& plan) {
  const int64_t start = int64_t{blockIdx.x} * plan.segment_length;
  return {start, static_cast<int>(lesser<int64_t>(in.batch * in.dim - start, plan.segment_length))};
}

template <class T, bool aligned>
__global__ void __launch_bounds__(loss_plan::usual_threads, min_blocks)
    sum_single_rows(const Triplets<T> in, const LossPlan plan, double* block_sums, T* loss) {
  admit_follower();
  const auto [start, length] = segment_of_batch(in, plan);
  double sum = 0;
  const auto add_rows = [&](Pack<T> to_positive, Pack<T> to_negative, int count) {
#pragma unroll
    for (int i = 0; i < Pack<T>::size; ++i) {
      const T row_loss = hinge(fabs(to_positive.at[i]), fabs(to_negative.at[i]), in.margin);
      sum += (aligned ? 0 : i) < count ? row_loss : 0;
    }
  };
  for_differences<aligned>(in, start, length, loss_plan::usual_threads, add_rows);
  store_block_sum(team_sum(sum, loss_plan::usual_threads), in.batch, block_sums, loss);
}

// The differences pass through shared memory, so that the loads need not care where a row starts.
template <class T, bool aligned>
__global__ void __launch_bounds__(loss_plan::usual_threads, min_ragged_blocks)
    sum_ragged_rows(const Triplets<T> in, const LossPlan plan, double* block_sums, T* loss) {
  constexpr int threads = loss_plan::usual_threads;
  constexpr int packs = loss_plan::ragged_packs;
  __shared__ alignas(Pack<T>) T staged[2][threads * packs * Pack<T>::size];
  admit_follower();
  const Segment segment = segment_of_batch(in, plan);
  const int length = segment.length;
  const auto stage = [&](Pack<T> to_positive, Pack<T> to_negative, int count) {
    reinterpret_cast<Pack<T>&>(staged[0][length - count]) = to_positive;
    reinterpret_cast<Pack<T>&>(staged[1][length - count]) = to_negative;
  };
  // Only the batch's end can cut a pack short.
  if (aligned && length % Pack<T>::size == 0) {
    for_differences<true, packs>(in, segment.start, length, threads, stage);
  } else {
    for_differences<false, packs>(in, segment.start, length, threads, stage);
  }
  __syncthreads();

  const auto dim = static_cast<int>(in.dim);
  const int team_size = plan.teams.team_size;
  const int team = static_cast<int>(threadIdx.x) / team_size;
  const int step = threads / team_size * dim;
  double sum = 0;
  for (int pass = 0; pass < length; pass += step) {
    const int row = pass + team * dim;
    const int end = min(row + dim, length);
    Squares<T> squares{};
#pragma unroll 1
    for (int at = row + team_rank(team_size); at < end; at += team_size)
      squares.add(staged[0][at], staged[1][at]);
    const T row_loss = hinge(add_across(squares, team_size), in.margin);
    if (row < length && team_rank(team_size) == 0) sum += row_loss;
  }
  store_block_sum(team_sum(sum, threads), in.batch, block_sums, loss);
}

// Calls add(part) for this thread's share of `count` parts, padded with zeros. The rest of the card is idle
// by now, so the thread starts as many loads at once as its registers hold.
template <class Part, class Add>
__device__ void for_parts(const Part* parts, int64_t count, int team_size, const Add& add) {
  constexpr int at_once = loss_plan::final_bytes_in_flight / sizeof(Part);
#pragma unroll 1
  for (int64_t first = team_rank(team_size); first < count; first += at_once * team_size) {
    Part loaded[at_once];
#pragma unroll
    for (int i = 0; i < at_once; ++i) {
      loaded[i] = i * team_size < count - first ? parts[first + i * team_size] : Part{};
    }
#pragma unroll
    for (const Part& part : loaded) add(part);
  }
}

template <class T>
__global__ void __launch_bounds__(loss_plan::max_final_threads, 1)
    mean_of_blocks(const double* block_sums, int64_t blocks, int64_t batch, T* loss) {
  await_leader();
  double sum = 0;
  const auto threads = static_cast<int>(blockDim.x);
  for_parts(block_sums, blocks, threads, [&](double part) { sum += part; });
  store_mean(loss, team_sum(sum, threads), batch);
}

template <class T, bool aligned>
__global__ void __launch_bounds__(loss_plan::max_threads, min_blocks)
    sum_segments(const Triplets<T> in, unsigned segments, int segment_length, Squares<T>* segment_sums) {
  admit_follower();
  const int64_t row = blockIdx.x / segments;
  const int64_t col = int64_t{blockIdx.x % segments} * segment_length;
  const auto length = static_cast<int>(lesser<int64_t>(in.dim - col, segment_length));
  const Squares<T> sums = sum_squares<aligned>(in, row * in.dim + col, length, loss_plan::max_threads);
  if (threadIdx.x == 0) segment_sums[blockIdx.x] = sums;
}

template <class T>
__global__ void __launch_bounds__(loss_plan::max_final_threads, 1)
    mean_of_segments(const Squares<T>* segment_sums, int64_t segments, int64_t batch, T margin,
                     const Teams teams, T* loss) {
  await_leader();
  const double sum = sum_rows(teams, batch, [&](int64_t row, unsigned turn) {
    Squares<double> sums{};
    for_parts(segment_sums + row * segments, row < batch ? segments : 0, teams.team_size,
              [&](Squares<T> part) {
                sums.positive += part.positive;
                sums.negative += part.negative;
              });
    return hinge<double>(team_sum(sums, teams.team_size, turn), margin);
  });
  store_mean(loss, sum, batch);
}

template <class T, bool aligned>
cudaError_t launch(const Triplets<T>& in, const LossPlan& plan, T* loss, cudaStream_t stream) {
  const int threads = plan.teams.threads;
  if (plan.rows == Rows::split) {
    return with_stream_scratch<Squares<T>>(plan.blocks, stream, [&](Squares<T>* sums) {
      const int64_t segments = plan.segments_per_row;
      sum_segments<T, aligned><<<plan.blocks, threads, 0, stream>>>(in, segments, plan.segment_length, sums);
      WARPCHECK_TRY(cudaGetLastError());
      const Teams teams = plan_final(in.batch, segments);
      return launch_follower(mean_of_segments<T>, 1, teams.threads, 0, stream, sums, segments, in.batch,
                             in.margin, teams, loss);
    });
  }
  const auto kernel = plan.rows == Rows::single   ? sum_single_rows<T, aligned>
                      : plan.rows == Rows::ragged ? sum_ragged_rows<T, aligned>
                                                  : sum_whole_rows<T, aligned>;
  if (plan.blocks == 1) {
    kernel<<<1, threads, 0, stream>>>(in, plan, nullptr, loss);
    return cudaGetLastError();
  }
  return with_stream_scratch<double>(plan.blocks, stream, [&](double* sums) {
    kernel<<<plan.blocks, threads, 0, stream>>>(in, plan, sums, nullptr);
    WARPCHECK_TRY(cudaGetLastError());
    return launch_follower(mean_of_blocks<T>, 1, final_threads(plan.blocks), 0, stream, sums, plan.blocks,
                           in.batch, loss);
  });
}

template <class T>
cudaError_t run(Triplets<T> in, T* loss, cudaStream_t stream) {
  if (!is_array(in.anchor, in.batch, in.dim) || !is_array(in.positive, in.batch, in.dim) ||
      !is_array(in.negative, in.batch, in.dim) || !is_array(loss, 1) || !(in.margin > 0)) {
    return cudaErrorInvalidValue;
  }
  // With no elements the other size can be anything, and makes no difference.
  if (in.batch == 0 || in.dim == 0) {
    in.batch = lesser<int64_t>(in.batch, 1);
    in.dim = 0;
  }
  // An empty batch gets a block too, which divides 0 by 0.
  const LossPlan plan = plan_loss(greater<int64_t>(in.batch, 1), in.dim, Pack<T>::size);
  if (plan.blocks > max_grid_blocks) return cudaErrorInvalidValue;
  const int64_t line = plan.rows == Rows::single ? in.batch : in.dim;
  const bool whole_packs = plan.rows == Rows::ragged || line % Pack<T>::size == 0;
  if (whole_packs && starts_a_pack(in.anchor) && starts_a_pack(in.positive) && starts_a_pack(in.negative)) {
    return launch<T, true>(in, plan, loss, stream);
  }
  return launch<T, false>(in, plan, loss, stream);
}

}  // namespace
}  // namespace warpcheck::kernels

cudaError_t triplet_loss(const float* anchor, const float* positive, const float* negative, float* loss,
                         int64_t batch, int64_t dim, float margin, cudaStream_t stream) {
  return warpcheck::kernels::run<float>({anchor, positive, negative, batch, dim, margin}, loss, stream);
}

cudaError_t triplet_loss_f64(const double* anchor, const double* positive, const double* negative,
                             double* loss, int64_t batch, int64_t dim, double margin, cudaStream_t stream) {
  return warpcheck::kernels::run<double>({anchor, positive, negative, batch, dim, margin}, loss, stream);
}
