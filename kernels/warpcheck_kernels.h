/* The C interface of warpcheck's CUDA kernels.
 *
 * Arrays are dense, row-major, in the current device's memory, and aligned to one element. Inputs may alias
 * each other and are never written; an output is written in full. All work is ordered on `stream`, and no
 * call waits for the device. A negative or impossible size, a null or misaligned pointer to an array that
 * is not empty, or an overlap that is forbidden below returns cudaErrorInvalidValue and queues nothing.
 */
#ifndef WARPCHECK_KERNELS_H
#define WARPCHECK_KERNELS_H

#include <cuda_runtime_api.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* c = triu(a @ b) for upper-triangular n x n matrices, which hold zeros below the diagonal.
 * c must not overlap a or b. On sm_90a, float32 takes scratch memory of about one matrix's size, and returns
 * cudaErrorMemoryAllocation if there is none. */
cudaError_t triu_matmul(const float* a, const float* b, float* c, int64_t n, cudaStream_t stream);
cudaError_t triu_matmul_f64(const double* a, const double* b, double* c, int64_t n, cudaStream_t stream);

/* y = x * s, correctly rounded. y may be x itself, but must not overlap it otherwise. */
cudaError_t scalar_mul(const float* x, float s, float* y, int64_t count, cudaStream_t stream);
cudaError_t scalar_mul_f64(const double* x, double s, double* y, int64_t count, cudaStream_t stream);

/* *loss = the mean over `batch` rows of max(margin + d(anchor, positive) - d(anchor, negative), 0), where
 * d(x, y) = |x - y + 1e-6|, as torch.nn.TripletMarginLoss. The margin must be positive. An empty batch gives
 * NaN. The same values give the same bits on every call. */
cudaError_t triplet_loss(const float* anchor, const float* positive, const float* negative, float* loss,
                         int64_t batch, int64_t dim, float margin, cudaStream_t stream);
cudaError_t triplet_loss_f64(const double* anchor, const double* positive, const double* negative,
                             double* loss, int64_t batch, int64_t dim, double margin, cudaStream_t stream);

/* Pairs first to first + count - 1 of torch.triu_indices(n, n), for n < 2^31.
 * rows and cols must not overlap. */
cudaError_t triu_indices(int64_t n, int64_t first, int64_t count, int64_t* rows, int64_t* cols,
                         cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
