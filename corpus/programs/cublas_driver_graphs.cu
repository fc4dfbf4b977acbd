// The calls around a kernel: cuBLAS's and cuBLASLt's products, the driver API, and graphs by stream capture.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda.h>
#include <cuda_bf16.h>

#include <cmath>

#include "expect.h"

#define BLAS(call) EXPECT((call) == CUBLAS_STATUS_SUCCESS)
#define DRIVER(call) EXPECT((call) == CUDA_SUCCESS)

namespace {

// Small whole numbers, whose sums are exact in every type. A is stored transposed, and both are padded.
constexpr int m = 24;
constexpr int n = 264;
constexpr int k = 40;
constexpr int lead = k + 8;
constexpr int batch = 2;

float a_at(int at) { return static_cast<float>(at * 7 % 5 - 2); }
float b_at(int at) { return static_cast<float>(at * 3 % 7 / 3 - 1); }
float c_at(int at) { return static_cast<float>(at % 3); }

// Of member at / (m n) of the batch.
float product_at(int at) {
  float sum = 0;
  for (int l = 0; l < k; ++l) sum += a_at((at / (m * n) * m + at % m) * lead + l) * b_at(at / m * lead + l);
  return sum;
}

template <class T>
struct Operands {
  template <class Wanted>
  void expect(int members, Wanted wanted, float tolerance = 0) const {
    const std::vector<T> values = c.read();
    for (int at = 0; at < members * m * n; ++at)
      EXPECT(std::abs(static_cast<float>(values[at]) - wanted(at)) <= tolerance);
  }
  void expect_scaled(int members) const {
    expect(members, [](int at) { return 2 * product_at(at) - c_at(at); });
  }

  DeviceArray<T> a{tabulate<T>(batch * m * lead, a_at)};
  DeviceArray<T> b{tabulate<T>(batch * n * lead, b_at)};
  DeviceArray<T> c{tabulate<T>(batch * m * n, c_at)};
};

void test_cublas() {
  cublasHandle_t handle;
  BLAS(cublasCreate(&handle));
  const float two = 2;
  const float minus_one = -1;
  for (const cublasMath_t math : {CUBLAS_TF32_TENSOR_OP_MATH, CUBLAS_DEFAULT_MATH}) {
    const Operands<float> x;
    BLAS(cublasSetMathMode(handle, math));
    BLAS(cublasSgemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, m, n, k, &two, x.a, lead, x.b, lead, &minus_one, x.c,
                     m));
    x.expect_scaled(1);
  }
  {
    const Operands<__nv_bfloat16> x;
    BLAS(cublasGemmStridedBatchedEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, m, n, k, &two, x.a, CUDA_R_16BF, lead,
                                    m * lead, x.b, CUDA_R_16BF, lead, n * lead, &minus_one, x.c, CUDA_R_16BF,
                                    m, m * n, batch, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
    x.expect_scaled(batch);
  }
  {
    const Operands<__half> x;
    const __half scalars[]{two, minus_one};
    BLAS(cublasHgemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, m, n, k, scalars, x.a, lead, x.b, lead, scalars + 1,
                     x.c, m));
    x.expect_scaled(1);
  }
  {
    const Operands<float> x;
    BLAS(cublasSgemv(handle, CUBLAS_OP_T, k, n, &two, x.b, lead, x.a, 1, &minus_one, x.c, m));
    x.expect(1, [](int at) { return at % m == 0 ? 2 * product_at(at) - c_at(at) : c_at(at); });
  }
  for (int form = 0; form < 16; ++form) {
    const Operands<float> x;
    const bool right = form & 1, upper = form & 2, turned = form & 4, unit = form & 8;
    const auto triangle = [&](int row, int column) {
      if (turned) std::swap(row, column);
      return row == column && unit                     ? 1
             : (upper ? row <= column : row >= column) ? a_at(column * lead + row)
                                                       : 0;
    };
    BLAS(cublasStrmm(handle, cublasSideMode_t(right), cublasFillMode_t(upper), cublasOperation_t(turned),
                     cublasDiagType_t(unit), m, k, &two, x.a, lead, x.b, lead, x.c, m));
    x.expect(1, [&](int at) {
      if (at >= m * k) return c_at(at);
      float sum = 0;
      for (int l = 0; l < (right ? k : m); ++l)
        sum += right ? b_at(l * lead + at % m) * triangle(l, at / m)
                     : triangle(at % m, l) * b_at(at / m * lead + l);
      return 2 * sum;
    });
  }
  {
    const Operands<double> x;
    const DeviceArray scalars(std::vector<double>{two, minus_one});
    const DeviceArray lists(std::vector<double*>{x.a, x.a + m * lead, x.b, x.b + n * lead, x.c, x.c + m * n});
    BLAS(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));
    BLAS(cublasDgemmBatched(handle, CUBLAS_OP_T, CUBLAS_OP_N, m, n, k, scalars, lists, lead, lists + 2, lead,
                            scalars + 1, lists + 4, m, batch));
    x.expect_scaled(batch);
  }
  BLAS(cublasDestroy(handle));
}

void multiply_with(cublasLtEpilogue_t epilogue, const Operands<float>& x, float* bias, float* auxiliary) {
  cublasLtHandle_t handle;
  cublasLtMatmulDesc_t terms;
  cublasLtMatrixLayout_t a, b, c;
  cublasLtMatmulPreference_t preference;
  BLAS(cublasLtCreate(&handle));
  BLAS(cublasLtMatmulDescCreate(&terms, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  const auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
    BLAS(cublasLtMatmulDescSetAttribute(terms, attribute, &value, sizeof value));
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
  set(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue);
  set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
  set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, auxiliary);
  set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, int64_t{m});
  BLAS(cublasLtMatrixLayoutCreate(&a, CUDA_R_32F, k, m, lead));
  BLAS(cublasLtMatrixLayoutCreate(&b, CUDA_R_32F, k, n, lead));
  BLAS(cublasLtMatrixLayoutCreate(&c, CUDA_R_32F, m, n, m));
  BLAS(cublasLtMatmulPreferenceCreate(&preference));
  cublasLtMatmulHeuristicResult_t found;
  int count = 0;
  BLAS(cublasLtMatmulAlgoGetHeuristic(handle, terms, a, b, c, c, preference, 1, &found, &count));
  const float quarter = 0.25F;
  const float zero = 0;
  BLAS(cublasLtMatmul(handle, terms, &quarter, x.a, a, x.b, b, &zero, x.c, c, x.c, c, &found.algo, nullptr, 0,
                      nullptr));
  for (cublasLtMatrixLayout_t layout : {a, b, c}) BLAS(cublasLtMatrixLayoutDestroy(layout));
  BLAS(cublasLtMatmulPreferenceDestroy(preference));
  BLAS(cublasLtMatmulDescDestroy(terms));
  BLAS(cublasLtDestroy(handle));
}

double gelu(double x) { return x / 2 * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))); }

void test_cublaslt() {
  const Operands<float> x;
  const DeviceArray bias(tabulate<float>(m, c_at));
  const DeviceArray<float> auxiliary(m * n);
  const auto biased = [](int at) { return product_at(at) / 4 + c_at(at % m); };
  multiply_with(CUBLASLT_EPILOGUE_RELU_BIAS, x, bias, nullptr);
  x.expect(1, [&](int at) { return std::fmax(biased(at), 0); });
  multiply_with(CUBLASLT_EPILOGUE_GELU_AUX_BIAS, x, bias, auxiliary);
  x.expect(
      1, [&](int at) { return gelu(biased(at)); }, 1e-3F);
  EXPECT(auxiliary.read() == tabulate<float>(m * n, biased));
  multiply_with(CUBLASLT_EPILOGUE_DGELU, x, nullptr, auxiliary);
  x.expect(
      1,
      [&](int at) { return product_at(at) / 4 * (gelu(biased(at) + 1e-4) - gelu(biased(at) - 1e-4)) / 2e-4; },
      1e-2F);
}

constexpr char module_text[] = R"(.version 7.0
.target sm_75
.address_size 64
.visible .global .u32 factor = 3;
.visible .entry scale(.param .u64 values, .param .u32 extra) {
  .reg .u32 %r<4>;
  .reg .u64 %p;
  ld.param.u64 %p, [values];
  ld.param.u32 %r0, [extra];
  mov.u32 %r1, %tid.x;
  mad.wide.u32 %p, %r1, 4, %p;
  ld.global.u32 %r2, [%p];
  ld.global.u32 %r3, [factor];
  mad.lo.u32 %r2, %r2, %r3, %r0;
  st.global.u32 [%p], %r2;
  ret;
})";

void test_driver() {
  CUmodule module;
  CUfunction scale;
  CUdeviceptr factor;
  DRIVER(cuInit(0));
  DRIVER(cuModuleLoadData(&module, module_text));
  EXPECT(cuModuleGetFunction(&scale, module, "absent") == CUDA_ERROR_NOT_FOUND);
  OK(cudaGetLastError());
  DRIVER(cuModuleGetFunction(&scale, module, "scale"));
  DRIVER(cuModuleGetGlobal(&factor, nullptr, module, "factor"));
  struct {
    CUdeviceptr values;
    int extra = 1;
  } arguments;
  std::vector<int> values{1, 2, 3, 4};
  DRIVER(cuMemAlloc(&arguments.values, 16));
  DRIVER(cuMemcpyHtoD(arguments.values, values.data(), 16));
  void* each[]{&arguments.values, &arguments.extra};
  DRIVER(cuLaunchKernel(scale, 1, 1, 1, 4, 1, 1, 0, nullptr, each, nullptr));

  void* fetched = nullptr;
  OK(cudaGetDriverEntryPointByVersion("cuMemcpyHtoD", &fetched, 12000, cudaEnableDefault));
  const int ten = 10;
  DRIVER(reinterpret_cast<decltype(&cuMemcpyHtoD)>(fetched)(factor, &ten, sizeof ten));
  std::size_t size = 12;
  void* packed[]{CU_LAUNCH_PARAM_BUFFER_POINTER, &arguments, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                 CU_LAUNCH_PARAM_END};
  DRIVER(cuLaunchKernel(scale, 1, 1, 1, 3, 1, 1, 0, nullptr, nullptr, packed));
  DRIVER(cuMemcpyDtoH(values.data(), arguments.values, 16));
  EXPECT((values == std::vector{41, 71, 101, 13}));
  DRIVER(cuMemFree(arguments.values));
  DRIVER(cuModuleUnload(module));
}

void test_libraries_and_memsets() {
  const DeviceArray<unsigned> values(4);
  auto address = reinterpret_cast<CUdeviceptr>(values.data());
  DRIVER(cuMemsetD32Async(address, 0x01020304, 4, nullptr));
  DRIVER(cuMemsetD16(address + 2, 0x0506, 2));
  EXPECT(cuMemsetD32(address + 2, 0, 1) == CUDA_ERROR_INVALID_VALUE);
  EXPECT((values.read() == std::vector<unsigned>{0x05060304, 0x01020506, 0x01020304, 0x01020304}));

  CUlibrary library;
  CUkernel kernel;
  CUfunction scale;
  DRIVER(cuLibraryLoadData(&library, module_text, nullptr, nullptr, 0, nullptr, nullptr, 0));
  DRIVER(cuLibraryGetKernel(&kernel, library, "scale"));
  DRIVER(cuKernelGetFunction(&scale, kernel));
  int extra = 1;
  void* arguments[]{&address, &extra};
  CUstream stream;
  CUgraph graph;
  CUgraphExec executable;
  DRIVER(cuStreamCreateWithPriority(&stream, 0, 0));
  DRIVER(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  DRIVER(cuMemsetD32Async(address, 1000, 4, stream));
  DRIVER(cuLaunchKernel(scale, 1, 1, 1, 3, 1, 1, 0, stream, arguments, nullptr));
  OK(cudaLaunchKernel(static_cast<const void*>(kernel), 1, 1, arguments, 0, stream));
  DRIVER(cuStreamEndCapture(stream, &graph));
  DRIVER(cuGraphInstantiate(&executable, graph, 0));
  DRIVER(cuGraphLaunch(executable, stream));
  EXPECT((values.read() == std::vector<unsigned>{9004, 3001, 3001, 1000}));
  DRIVER(cuGraphExecDestroy(executable));
  DRIVER(cuGraphDestroy(graph));
  DRIVER(cuLibraryUnload(library));
}

__global__ void __cluster_dims__(2) in_pairs() {}

void test_questions_on_clusters() {
  CUfunction function;
  OK(cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(in_pairs)));
  int width = 0, count = 0;
  DRIVER(cuFuncGetAttribute(&width, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, function));
  const CUlaunchConfig config{2, 1, 1, 32, 1, 1};
  DRIVER(cuOccupancyMaxActiveClusters(&count, function, &config));
  EXPECT(width == 2 && count > 0);
}

__global__ void add(int* to, const int* from, int extra) { to[threadIdx.x] += from[threadIdx.x] + extra; }

void test_graphs() {
  const DeviceArray left(std::vector<int>(4, 1));
  const DeviceArray right(std::vector<int>(4, 5));
  cudaStream_t main, side;
  cudaEvent_t fork, join;
  for (cudaStream_t* stream : {&main, &side}) OK(cudaStreamCreate(stream));
  for (cudaEvent_t* event : {&fork, &join}) OK(cudaEventCreate(event));
  cudaGraph_t graph;
  OK(cudaStreamBeginCapture(main, cudaStreamCaptureModeGlobal));
  OK(cudaEventRecord(fork, main));
  OK(cudaStreamWaitEvent(side, fork));
  OK(cudaMemsetAsync(right, 0, 16, side));
  for (int extra = 1; extra <= 2; ++extra) add<<<1, 4, 0, side>>>(right, right, extra);
  add<<<1, 4, 0, main>>>(left, left, 0);
  OK(cudaEventRecord(join, side));
  OK(cudaStreamWaitEvent(main, join));
  add<<<1, 4, 0, main>>>(left, right, 0);
  OK(cudaStreamEndCapture(main, &graph));
  EXPECT(left.read()[0] == 1 && right.read()[0] == 5);

  cudaGraphExec_t executable;
  OK(cudaGraphInstantiate(&executable, graph));
  OK(cudaGraphDestroy(graph));
  for (int turn = 0; turn < 2; ++turn) OK(cudaGraphLaunch(executable, main));
  EXPECT(left.read() == std::vector<int>(4, 16));
  OK(cudaGraphExecDestroy(executable));
}

void test_updates_of_graphs() {
  const DeviceArray sums(std::vector<int>(4));
  const DeviceArray zeros(std::vector<int>(4));
  cudaStream_t stream;
  OK(cudaStreamCreate(&stream));
  const auto capture = [&](std::size_t launches, int extra) {
    cudaGraph_t graph;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (std::size_t turn = 0; turn < launches; ++turn) add<<<1, 4, 0, stream>>>(sums, zeros, extra);
    OK(cudaStreamEndCapture(stream, &graph));
    std::size_t nodes = 0;
    OK(cudaGraphGetNodes(graph, nullptr, &nodes));
    EXPECT(nodes == launches);
    OK(cudaGraphClone(&graph, graph));
    return graph;
  };
  cudaGraphExec_t executable;
  cudaGraphExecUpdateResultInfo outcome;
  OK(cudaGraphInstantiate(&executable, capture(2, 1)));
  OK(cudaGraphExecUpdate(executable, capture(2, 10), &outcome));
  EXPECT(cudaGraphExecUpdate(executable, capture(3, 100), &outcome) == cudaErrorGraphExecUpdateFailure);
  EXPECT(outcome.result == cudaGraphExecUpdateErrorTopologyChanged);
  cudaGetLastError();
  OK(cudaGraphLaunch(executable, stream));
  EXPECT(sums.read() == std::vector<int>(4, 20));
}

}  // namespace

int main() {
  test_cublas();
  test_cublaslt();
  test_driver();
  test_libraries_and_memsets();
  test_questions_on_clusters();
  test_graphs();
  test_updates_of_graphs();
}
