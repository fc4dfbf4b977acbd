// What an extension with PyTorch's own headers calls on the executor, in place of PyTorch's CUDA libraries.
//
// Its tensors are CPU tensors, as all in the worker are. interposition.py binds each function a::b of the
// extension's to stand_in__a__b, if that is here, and so they answer as CUDA ones. A stand-in takes `this` as
// its first parameter, and may leave out the last ones. PyTorch's own libraries see no change.
#include <ATen/TensorUtils.h>
#include <ATen/core/Tensor.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <c10/cuda/CUDAStream.h>
#include <execinfo.h>
#include <pybind11/pybind11.h>
#include <unwind.h>

#include <array>
#include <map>

// The toolkit may lack cuBLAS's headers.
extern "C" int cublasCreate_v2(void** handle);
extern "C" int cublasSetStream_v2(void* handle, cudaStream_t stream);

namespace {

namespace py = pybind11;
using c10::DeviceIndex;
using c10::TensorImpl;
using c10::cuda::CUDAStream;

const c10::Device gpu(c10::kCUDA, 0);

// Calls a function of shim.py.
template <class Result = void, class... Arguments>
Result ask(const char* function, Arguments... arguments) {
  const py::gil_scoped_acquire lock;
  static const py::handle module = py::module_::import("warpcheck._worker.extension.shim").release();
  return module.attr(function)(arguments...).template cast<Result>();
}

// The function also gets the return addresses of the native stack.
template <class Result = void, class... Arguments>
Result ask_from_here(const char* function, Arguments... arguments) {
  std::array<void*, 24> stack{};
  const int depth = backtrace(stack.data(), stack.size());
  const py::gil_scoped_acquire lock;
  return ask<Result>(function, py::bytes(reinterpret_cast<char*>(stack.data()), depth * sizeof(void*)),
                     arguments...);
}

void* untyped(const TensorImpl& tensor) { return const_cast<TensorImpl*>(&tensor); }

bool is_workers(const TensorImpl& tensor) { return tensor.is_cpu() && tensor.has_storage(); }
bool is_on_gpu(const TensorImpl& tensor) {
  return is_workers(tensor) && ask<bool>("is_on_device", untyped(tensor));
}
c10::Device device_of(const TensorImpl& tensor) { return is_on_gpu(tensor) ? gpu : tensor.device(); }

void* address_of(const TensorImpl& tensor) {
  if (!is_workers(tensor)) return const_cast<void*>(tensor.data());
  return reinterpret_cast<void*>(ask<uintptr_t>("address_of", untyped(tensor)));
}

c10::intrusive_ptr<TensorImpl> bytes_of(c10::Storage storage) {
  const auto size = static_cast<int64_t>(storage.nbytes());
  auto tensor = c10::make_intrusive<TensorImpl>(
      std::move(storage), c10::DispatchKeySet(c10::DispatchKey::CPU), caffe2::TypeMeta::Make<uint8_t>());
  tensor->set_sizes_contiguous({size});
  return tensor;
}

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  TORCH_CHECK(false, "CUDA error: ", cudaGetErrorString(status));
}

void set_device(int index) {
  if (index > 0) check(cudaSetDevice(index));
}

// A stream's id is its handle.
c10::Stream stream_of(c10::StreamId id) { return c10::Stream(c10::Stream::UNSAFE, gpu, id); }
CUDAStream cuda_stream_of(c10::StreamId id) { return CUDAStream(stream_of(id)); }
cudaStream_t handle_of(c10::StreamId id) { return reinterpret_cast<cudaStream_t>(id); }
c10::StreamId id_of(void* handle) { return reinterpret_cast<c10::StreamId>(handle); }
c10::StreamId current_stream() { return ask<c10::StreamId>("current_stream"); }
c10::StreamId pooled_stream() { return ask<c10::StreamId>("pooled_stream"); }
c10::StreamId exchange_stream(c10::StreamId id) { return ask<c10::StreamId>("exchange_stream", id); }

bool is_ready(cudaError_t status) {
  if (status != cudaErrorNotReady) check(status);
  return status == cudaSuccess;
}

// Behind c10::DeviceGuard, c10::StreamGuard and c10::Event. It is not registered with PyTorch, whose
// autograd would start a thread for the device.
struct Guard final : c10::impl::DeviceGuardImplInterface {
  c10::DeviceType type() const override { return c10::kCUDA; }
  DeviceIndex deviceCount() const noexcept override { return 1; }
  c10::Device getDevice() const override { return gpu; }
  void setDevice(c10::Device device) const override { set_device(device.index()); }
  void uncheckedSetDevice(c10::Device) const noexcept override {}
  c10::Device exchangeDevice(c10::Device device) const override { return setDevice(device), gpu; }

  c10::Stream getStream(c10::Device) const noexcept override { return stream_of(current_stream()); }
  c10::Stream getDefaultStream(c10::Device) const override { return stream_of(0); }
  c10::Stream getStreamFromGlobalPool(c10::Device, bool) const override { return stream_of(pooled_stream()); }
  c10::Stream exchangeStream(c10::Stream stream) const noexcept override {
    return stream_of(exchange_stream(stream.id()));
  }
  bool queryStream(const c10::Stream& stream) const override {
    return is_ready(cudaStreamQuery(handle_of(stream.id())));
  }
  void synchronizeStream(const c10::Stream& stream) const override {
    check(cudaStreamSynchronize(handle_of(stream.id())));
  }

  void record(void** event, const c10::Stream& stream, DeviceIndex, c10::EventFlag) const override {
    if (*event == nullptr) check(cudaEventCreate(reinterpret_cast<cudaEvent_t*>(event)));
    check(cudaEventRecord(static_cast<cudaEvent_t>(*event), handle_of(stream.id())));
  }
  void block(void* event, const c10::Stream& stream) const override {
    if (event != nullptr)
      check(cudaStreamWaitEvent(handle_of(stream.id()), static_cast<cudaEvent_t>(event), 0));
  }
  bool queryEvent(void* event) const override {
    return event == nullptr || is_ready(cudaEventQuery(static_cast<cudaEvent_t>(event)));
  }
};

void* allocate(size_t size) { return reinterpret_cast<void*>(ask_from_here<uintptr_t>("allocate", size)); }
// An extension's static workspace outlives Python.
void release(void* address) {
  if (Py_IsInitialized() != 0) ask("release", reinterpret_cast<uintptr_t>(address));
}

struct Allocator : c10::Allocator {
  c10::DataPtr allocate(size_t size) override {
    void* address = ::allocate(size);
    return {address, address, release, gpu};
  }
  c10::DeleterFnPtr raw_deleter() const override { return release; }
  void copy_data(void* to, const void* from, size_t size) const override {
    check(cudaMemcpy(to, from, size, cudaMemcpyDeviceToDevice));
  }
};

// A CUDAAllocator is an Allocator with more virtual functions, which differ in each version.
template <int count>
struct WithMoreFunctions : WithMoreFunctions<count - 1> {
  virtual void further(std::integral_constant<int, count>) {
    ask_from_here("lack", "this function of PyTorch's caching allocator");
  }
};
template <>
struct WithMoreFunctions<0> : Allocator {};

c10::Allocator* allocator() {
  static WithMoreFunctions<100> instance;
  return &instance;
}

cudaDeviceProp* properties() {
  static cudaDeviceProp found;
  check(cudaGetDeviceProperties(&found, 0));
  return &found;
}

void check_on_gpu(at::CheckedFrom function, const at::TensorArg& argument) {
  TORCH_CHECK(!argument->defined() || is_on_gpu(*argument->unsafeGetTensorImpl()), "Tensor '", argument.name,
              "' is on CPU, but expected it to be on GPU (while checking arguments for ", function, ")");
}

void* current_blas_handle() {
  static void* handle = nullptr;
  if (handle == nullptr) cublasCreate_v2(&handle);
  cublasSetStream_v2(handle, handle_of(current_stream()));
  return handle;
}

// The stable ABI's functions give 0 for success. A handle on a tensor points to one.
template <class Value, class Given>
int give(Value* result, Given value) {
  *result = value;
  return 0;
}

const TensorImpl& impl_of(const at::TensorBase& tensor) { return *tensor.unsafeGetTensorImpl(); }

// A template, so that it still compiles once PyTorch has removed type().
template <class Tensor>
void* deprecated_type_of(const Tensor& tensor) {
  if constexpr (requires { tensor.type(); })
    return is_on_gpu(impl_of(tensor)) ? &tensor.type().toBackend(c10::Backend::CUDA) : &tensor.type();
  return nullptr;
}

}  // namespace

extern "C" {

// These run before the function that the extension asked for.
void warpcheck_before_operator() { ask_from_here("before_operator"); }

void warpcheck_before_unwinding(int /*version*/, _Unwind_Action actions) {
  // In a handler, it is the same error that is thrown again.
  if ((actions & _UA_SEARCH_PHASE) == 0 || std::current_exception()) return;
  const py::gil_scoped_acquire lock;
  const py::error_scope raised_already;
  ask_from_here("before_unwinding");
}

void warpcheck_lack(const char* name) { ask_from_here("lack", name); }

// Tensors.
bool stand_in__c10__TensorImpl__is_cuda(const TensorImpl& self) { return is_on_gpu(self) || self.is_cuda(); }
bool stand_in__c10__TensorImpl__is_cpu(const TensorImpl& self) { return self.is_cpu() && !is_on_gpu(self); }
c10::Device stand_in__c10__TensorImpl__device(const TensorImpl& self) { return device_of(self); }
c10::DeviceType stand_in__c10__TensorImpl__device_type(const TensorImpl& self) {
  return device_of(self).type();
}
DeviceIndex stand_in__c10__TensorImpl__get_device(const TensorImpl& self) { return device_of(self).index(); }
void* stand_in__c10__TensorImpl__data(const TensorImpl& self) { return address_of(self); }
void* stand_in__c10__TensorImpl__mutable_data(const TensorImpl& self) { return address_of(self); }
void* stand_in__c10__TensorImpl__data_ptr_impl(const TensorImpl& self) { return address_of(self); }
void* stand_in__c10__TensorImpl__mutable_data_ptr_impl(const TensorImpl& self) { return address_of(self); }
void* warpcheck_typed_data_ptr(const at::TensorBase& self) { return address_of(impl_of(self)); }

void* stand_in__at__Tensor__type(const at::Tensor& self) { return deprecated_type_of(self); }

void stand_in__at__checkSameGPU(at::CheckedFrom function, const at::TensorArg& a, const at::TensorArg& b) {
  check_on_gpu(function, a);
  check_on_gpu(function, b);
}
void stand_in__at__checkAllSameGPU(at::CheckedFrom function, at::ArrayRef<at::TensorArg> arguments) {
  for (const at::TensorArg& argument : arguments) check_on_gpu(function, argument);
}
void stand_in__at__checkDeviceType(at::CheckedFrom function, at::TensorList tensors, c10::DeviceType type) {
  for (const at::Tensor& tensor : tensors) {
    TORCH_CHECK(!tensor.defined() || device_of(impl_of(tensor)).type() == type, "Expected tensor to have ",
                type, " DeviceType (while checking arguments for ", function, ")");
  }
}
void stand_in__at__checkBackend(at::CheckedFrom function, at::TensorList tensors, c10::Backend backend) {
  stand_in__at__checkDeviceType(function, tensors, c10::backendToDeviceType(backend));
}

// Storages.
void* stand_in__c10__Storage__data(const c10::Storage& self) { return address_of(*bytes_of(self)); }
void* stand_in__c10__Storage__mutable_data(const c10::Storage& self) { return address_of(*bytes_of(self)); }
c10::Device stand_in__c10__Storage__device(const c10::Storage& self) { return device_of(*bytes_of(self)); }
c10::DeviceType stand_in__c10__Storage__device_type(const c10::Storage& self) {
  return device_of(*bytes_of(self)).type();
}
const c10::DataPtr* stand_in__c10__Storage__data_ptr(const c10::Storage& self) {
  static std::map<const c10::StorageImpl*, c10::DataPtr> given;
  const auto bytes = bytes_of(self);
  return &(given[self.unsafeGetStorageImpl()] = c10::DataPtr(address_of(*bytes), device_of(*bytes)));
}
const c10::DataPtr* stand_in__c10__Storage__mutable_data_ptr(const c10::Storage& self) {
  return stand_in__c10__Storage__data_ptr(self);
}

// The allocator.
c10::Allocator* stand_in__at__cuda__getCUDADeviceAllocator() { return allocator(); }
c10::Allocator* stand_in__c10__cuda__CUDACachingAllocator__get() { return allocator(); }
void* stand_in__c10__cuda__CUDACachingAllocator__raw_alloc(size_t size) { return allocate(size); }
void* stand_in__c10__cuda__CUDACachingAllocator__raw_alloc_with_stream(size_t size, cudaStream_t stream) {
  const c10::StreamId outer = exchange_stream(id_of(stream));
  void* address = allocate(size);
  exchange_stream(outer);
  return address;
}
void stand_in__c10__cuda__CUDACachingAllocator__raw_delete(void* address) { release(address); }
void stand_in__c10__cuda__CUDACachingAllocator__emptyCache() {}
void stand_in__c10__cuda__CUDACachingAllocator__recordStream(const c10::DataPtr& memory, CUDAStream stream) {
  ask("record_stream", reinterpret_cast<uintptr_t>(memory.get()), stream.id());
}

// The device.
const c10::impl::DeviceGuardImplInterface* stand_in__c10__impl__getDeviceGuardImpl(c10::DeviceType type) {
  static const Guard guard;
  return type == c10::kCUDA ? &guard : c10::impl::getDeviceGuardImpl(type);
}
DeviceIndex stand_in__c10__cuda__device_count() { return 1; }
DeviceIndex stand_in__c10__cuda__device_count_ensure_non_zero() { return 1; }
DeviceIndex stand_in__c10__cuda__current_device() { return 0; }
void stand_in__c10__cuda__set_device(DeviceIndex index) { set_device(index); }
void stand_in__c10__cuda__device_synchronize() { check(cudaDeviceSynchronize()); }
int stand_in__c10__cuda__GetDeviceCount(int* count) { return give(count, 1); }
int stand_in__c10__cuda__GetDevice(DeviceIndex* index) { return give(index, 0); }
int stand_in__c10__cuda__SetDevice(DeviceIndex index) { return cudaSetDevice(index); }
int stand_in__c10__cuda__MaybeSetDevice(DeviceIndex index) { return cudaSetDevice(index); }
DeviceIndex stand_in__c10__cuda__ExchangeDevice(DeviceIndex index) { return set_device(index), 0; }
DeviceIndex stand_in__c10__cuda__MaybeExchangeDevice(DeviceIndex index) { return set_device(index), 0; }
void stand_in__c10__cuda__SetTargetDevice() {}
void stand_in__c10__cuda__c10_cuda_check_implementation(cudaError_t status) { check(status); }
cudaDeviceProp* stand_in__at__cuda__getCurrentDeviceProperties() { return properties(); }
cudaDeviceProp* stand_in__at__cuda__getDeviceProperties() { return properties(); }
void* stand_in__at__cuda__getCurrentCUDABlasHandle() { return current_blas_handle(); }
int stand_in__at__cuda__warp_size() { return properties()->warpSize; }
bool stand_in__torch__cuda__is_available() { return true; }
size_t stand_in__torch__cuda__device_count() { return 1; }
void stand_in__torch__cuda__synchronize() { check(cudaDeviceSynchronize()); }

// Streams.
cudaStream_t stand_in__c10__cuda__CUDAStream__stream(const CUDAStream& self) { return handle_of(self.id()); }
bool stand_in__c10__cuda__CUDAStream__query(const CUDAStream& self) { return Guard().queryStream(self); }
void stand_in__c10__cuda__CUDAStream__synchronize(const CUDAStream& self) { Guard().synchronizeStream(self); }
CUDAStream stand_in__c10__cuda__getCurrentCUDAStream() { return cuda_stream_of(current_stream()); }
CUDAStream stand_in__c10__cuda__getDefaultCUDAStream() { return cuda_stream_of(0); }
CUDAStream stand_in__c10__cuda__getStreamFromPool() { return cuda_stream_of(pooled_stream()); }
CUDAStream stand_in__c10__cuda__getStreamFromExternal(cudaStream_t stream) {
  return cuda_stream_of(id_of(stream));
}
void stand_in__c10__cuda__setCurrentCUDAStream(CUDAStream stream) { exchange_stream(stream.id()); }

// The stable ABI.
int stand_in__torch_get_current_cuda_blas_handle(void** result) {
  return give(result, current_blas_handle());
}
int stand_in__aoti_torch_get_data_ptr(const at::Tensor& tensor, void** result) {
  return give(result, address_of(impl_of(tensor)));
}
int stand_in__torch_get_const_data_ptr(const at::Tensor& tensor, void** result) {
  return stand_in__aoti_torch_get_data_ptr(tensor, result);
}
int stand_in__torch_get_mutable_data_ptr(const at::Tensor& tensor, void** result) {
  return stand_in__aoti_torch_get_data_ptr(tensor, result);
}
int stand_in__aoti_torch_get_device_type(const at::Tensor& tensor, int32_t* result) {
  return give(result, static_cast<int32_t>(device_of(impl_of(tensor)).type()));
}
int stand_in__aoti_torch_get_device_index(const at::Tensor& tensor, int32_t* result) {
  return give(result, device_of(impl_of(tensor)).index());
}
int stand_in__aoti_torch_device_type_cuda() { return static_cast<int>(c10::kCUDA); }
int stand_in__aoti_torch_get_current_device_index(int32_t* result) { return give(result, 0); }

int stand_in__aoti_torch_create_device_guard(int32_t index, void** guard) {
  return set_device(index), give(guard, nullptr);
}
int stand_in__aoti_torch_device_guard_set_index(void*, int32_t index) { return set_device(index), 0; }
int stand_in__aoti_torch_delete_device_guard() { return 0; }
int stand_in__aoti_torch_create_cuda_guard(int32_t index, void** guard) {
  return set_device(index), give(guard, nullptr);
}
int stand_in__aoti_torch_cuda_guard_set_index(void*, int32_t index) { return set_device(index), 0; }
int stand_in__aoti_torch_delete_cuda_guard() { return 0; }
// Such a guard is the stream to go back to.
int stand_in__aoti_torch_create_cuda_stream_guard(void* stream, int32_t, void** guard) {
  return give(guard, handle_of(exchange_stream(id_of(stream))));
}
int stand_in__aoti_torch_delete_cuda_stream_guard(void* guard) { return exchange_stream(id_of(guard)), 0; }

int stand_in__aoti_torch_get_current_stream(int32_t, c10::Stream** result) {
  return give(result, new c10::Stream(stream_of(current_stream())));
}
int stand_in__aoti_torch_get_current_cuda_stream(int32_t, void** result) {
  return give(result, handle_of(current_stream()));
}
int stand_in__torch_set_current_cuda_stream(void* stream) { return exchange_stream(id_of(stream)), 0; }
int stand_in__torch_get_cuda_stream_from_pool(bool, int32_t, void** result) {
  return give(result, handle_of(pooled_stream()));
}
int stand_in__torch_cuda_stream_synchronize(cudaStream_t stream) {
  return check(cudaStreamSynchronize(stream)), 0;
}
int stand_in__aoti_torch_cuda_caching_allocator_raw_alloc(uint64_t size, void** result) {
  return give(result, allocate(size));
}
int stand_in__aoti_torch_cuda_caching_allocator_raw_delete(void* address) { return release(address), 0; }
int stand_in__torch_c10_cuda_check_msg(cudaError_t status, const char*, const char*, uint32_t, bool,
                                       char** message) {
  return check(status), give(message, nullptr);
}
void stand_in__torch_c10_cuda_free_error_msg() {}

}  // extern "C"
