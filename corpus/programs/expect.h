// What the programs here share. Each checks its own results, so it means the same on a GPU.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <vector>

#define EXPECT(condition)                                                   \
  do {                                                                      \
    if (!(condition)) {                                                     \
      std::printf("%s:%d: not true: %s\n", __FILE__, __LINE__, #condition); \
      std::exit(1);                                                         \
    }                                                                       \
  } while (false)

#define OK(call) EXPECT((call) == cudaSuccess)

template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(std::size_t size) : size_(size) { OK(cudaMalloc(&data_, size * sizeof(T))); }
  explicit DeviceArray(const std::vector<T>& values) : DeviceArray(values.size()) {
    OK(cudaMemcpy(data_, values.data(), size_ * sizeof(T), cudaMemcpyHostToDevice));
  }
  DeviceArray(const DeviceArray&) = delete;
  ~DeviceArray() { cudaFree(data_); }

  operator T*() const { return data_; }
  T* data() const { return data_; }

  std::vector<T> read() const {
    std::vector<T> values(size_);
    OK(cudaGetLastError());
    OK(cudaMemcpy(values.data(), data_, size_ * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  T* data_ = nullptr;
  std::size_t size_;
};

// value(0), value(1), and so on.
template <class T, class Value>
std::vector<T> tabulate(int count, Value value) {
  std::vector<T> values;
  for (int n = 0; n < count; ++n) values.push_back(static_cast<T>(value(n)));
  return values;
}
