// Scalars, element types, devices and the TensorOptions that bundle them.
#pragma once

#include "array_ref.h"
#include "half.h"

// Each with its C++ type and its number, which is PyTorch's and that of _DTYPES in handles.py.
#define WARPCHECK_ELEMENT_TYPES(X) \
  X(Byte, uint8_t, 0)              \
  X(Char, int8_t, 1)               \
  X(Short, int16_t, 2)             \
  X(Int, int, 3)                   \
  X(Long, int64_t, 4)              \
  X(Half, ::c10::Half, 5)          \
  X(Float, float, 6)               \
  X(Double, double, 7)             \
  X(Bool, bool, 11)                \
  X(BFloat16, ::c10::BFloat16, 15) \
  X(UInt16, uint16_t, 27)          \
  X(UInt32, uint32_t, 28)          \
  X(UInt64, uint64_t, 29)

namespace c10 {

#define WARPCHECK_ENUMERATOR(name, type, number) name = number,
enum class ScalarType : int8_t { WARPCHECK_ELEMENT_TYPES(WARPCHECK_ENUMERATOR) };

template <typename T>
struct CppTypeToScalarType;

namespace impl {
template <ScalarType>
struct ScalarTypeToCPPType;
}  // namespace impl

#define WARPCHECK_ELEMENT_TYPE(name, Element, number)                                            \
  constexpr ScalarType k##name = ScalarType::name;                                               \
  template <>                                                                                    \
  struct CppTypeToScalarType<Element> : std::integral_constant<ScalarType, ScalarType::name> {}; \
  template <>                                                                                    \
  struct impl::ScalarTypeToCPPType<ScalarType::name> {                                           \
    using type = Element;                                                                        \
  };
WARPCHECK_ELEMENT_TYPES(WARPCHECK_ELEMENT_TYPE)

// A tensor may be of an 8-bit float type. A source that names one gets PyTorch's own headers.
constexpr ScalarType warpcheck_e5m2{23}, warpcheck_e4m3fn{24};

inline const char* toString(ScalarType type) {
  if (type == warpcheck_e5m2) return "Float8_e5m2";
  if (type == warpcheck_e4m3fn) return "Float8_e4m3fn";
#define WARPCHECK_NAME(name, Element, number) \
  if (type == ScalarType::name) return #name;
  WARPCHECK_ELEMENT_TYPES(WARPCHECK_NAME)
  return "UNKNOWN_SCALAR";
}

inline size_t elementSize(ScalarType type) {
#define WARPCHECK_SIZE(name, Element, number) \
  if (type == ScalarType::name) return sizeof(Element);
  WARPCHECK_ELEMENT_TYPES(WARPCHECK_SIZE)
  return 1;
}

inline bool isFloatingType(ScalarType type) {
  return type == kHalf || type == kFloat || type == kDouble || type == kBFloat16 || type == warpcheck_e5m2 ||
         type == warpcheck_e4m3fn;
}

inline warpcheck::thin::Stream& operator<<(warpcheck::thin::Stream& out, ScalarType type) {
  return out << toString(type);
}

}  // namespace c10

namespace caffe2 {

// What dtype() returns. It compares with a ScalarType, and does not convert to one.
class TypeMeta {
 public:
  static TypeMeta fromScalarType(c10::ScalarType type) { return TypeMeta(type); }
  c10::ScalarType toScalarType() const { return type_; }
  size_t itemsize() const { return c10::elementSize(type_); }
#ifdef WARPCHECK_STRING
  std::string_view name() const { return c10::toString(type_); }
#endif

  friend bool operator==(TypeMeta a, TypeMeta b) { return a.type_ == b.type_; }
  friend bool operator==(TypeMeta a, c10::ScalarType b) { return a.type_ == b; }
  friend bool operator==(c10::ScalarType a, TypeMeta b) { return a == b.type_; }
  friend bool operator!=(TypeMeta a, TypeMeta b) { return a.type_ != b.type_; }
  friend bool operator!=(TypeMeta a, c10::ScalarType b) { return a.type_ != b; }
  friend bool operator!=(c10::ScalarType a, TypeMeta b) { return a != b.type_; }
  friend warpcheck::thin::Stream& operator<<(warpcheck::thin::Stream& out, TypeMeta type) {
    return out << c10::toString(type.type_);
  }

 private:
  explicit TypeMeta(c10::ScalarType type) : type_(type) {}

  c10::ScalarType type_;
};

}  // namespace caffe2

namespace c10 {

inline ScalarType typeMetaToScalarType(caffe2::TypeMeta type) { return type.toScalarType(); }

class Scalar {
 public:
  Scalar() = default;
  Scalar(bool value) : type_(kBool), integer_(value) {}
  Scalar(float value) : type_(kDouble), real_(value) {}
  Scalar(double value) : type_(kDouble), real_(value) {}
#ifdef WARPCHECK_HALF
  Scalar(Half value) : Scalar(static_cast<float>(value)) {}
  Scalar(BFloat16 value) : Scalar(static_cast<float>(value)) {}
#endif
  Scalar(int value) : integer_(value) {}
  Scalar(unsigned value) : integer_(value) {}
  Scalar(long value) : integer_(value) {}
  Scalar(long long value) : integer_(value) {}
  Scalar(unsigned long value) : integer_(static_cast<int64_t>(value)) {}

  ScalarType type() const { return type_; }
  bool isFloatingPoint() const { return type_ == kDouble; }
  bool isBoolean() const { return type_ == kBool; }
  bool isIntegral(bool include_bool) const { return type_ == kLong || (include_bool && isBoolean()); }

  // For the element types alone.
  template <typename T, ScalarType Type = CppTypeToScalarType<T>::value>
  T to() const {
    TORCH_CHECK(fits<T>(), "value cannot be converted to type ", Type, " without overflow");
    return isFloatingPoint() ? static_cast<T>(real_) : static_cast<T>(integer_);
  }
#define WARPCHECK_CONVERSION(name, Element, number) \
  template <typename T = Element>                   \
  T to##name() const {                              \
    return to<T>();                                 \
  }
  WARPCHECK_ELEMENT_TYPES(WARPCHECK_CONVERSION)

  Scalar operator-() const { return isFloatingPoint() ? Scalar(-real_) : Scalar(-integer_); }
  friend warpcheck::thin::Stream& operator<<(warpcheck::thin::Stream& out, const Scalar& value) {
    return out << value.toDouble();
  }

 private:
  template <typename T>
  bool fits() const {
    using Limits = std::numeric_limits<T>;
    const long double value = isFloatingPoint() ? static_cast<long double>(real_) : integer_;
    if (std::is_same_v<T, bool> || (!std::isfinite(value) && !Limits::is_integer)) return true;
    const auto most = static_cast<long double>(Limits::max());
    // A negative integer may wrap round in an unsigned type.
    const bool wraps = !Limits::is_signed && !isFloatingPoint();
    return value <= most && value >= (wraps ? -most : static_cast<long double>(Limits::lowest()));
  }

  ScalarType type_ = kLong;
  int64_t integer_ = 0;
  double real_ = 0;
};

enum class DeviceType : int8_t { CPU, CUDA };
constexpr DeviceType kCPU = DeviceType::CPU;
constexpr DeviceType kCUDA = DeviceType::CUDA;
using DeviceIndex = int8_t;

inline warpcheck::thin::Stream& operator<<(warpcheck::thin::Stream& out, DeviceType type) {
  return out << (type == kCUDA ? "cuda" : "cpu");
}

class Device {
 public:
  using Type = DeviceType;

  Device(DeviceType type, DeviceIndex index = -1) : type_(type), index_(index) {}
#ifdef WARPCHECK_STRING
  Device(const std::string& name) { parse(name.c_str()); }
#else
  Device(warpcheck::thin::Chars name) { parse(name.first); }
#endif

  DeviceType type() const { return type_; }
  DeviceIndex index() const { return index_; }
  bool has_index() const { return index_ != -1; }
  bool is_cuda() const { return type_ == kCUDA; }
  bool is_cpu() const { return type_ == kCPU; }
#ifdef WARPCHECK_STRING
  std::string str() const { return c10::str(*this); }
#endif

  bool operator==(const Device& other) const { return type_ == other.type_ && index_ == other.index_; }
  bool operator!=(const Device& other) const { return !(*this == other); }
  friend warpcheck::thin::Stream& operator<<(warpcheck::thin::Stream& out, const Device& device) {
    out << device.type_;
    return device.has_index() ? out << ':' << int{device.index_} : out;
  }

 private:
  void parse(const char* name) {
    type_ = std::strncmp(name, "cuda", 4) == 0 ? kCUDA : kCPU;
    TORCH_CHECK(is_cuda() || std::strcmp(name, "cpu") == 0, "Invalid device string: '", name, "'");
    if (std::strlen(name) > 5) index_ = static_cast<DeviceIndex>(std::atoi(name + 5));
  }

  DeviceType type_ = kCPU;
  DeviceIndex index_ = -1;
};

// There is one device, so a guard has nothing to restore.
struct DeviceGuard {
  explicit DeviceGuard(Device) {}
};

struct OptionalDeviceGuard {
  OptionalDeviceGuard() = default;
  explicit OptionalDeviceGuard(std::optional<Device>) {}
};

enum class Layout : int8_t { Strided };
constexpr Layout kStrided = Layout::Strided;

enum class MemoryFormat : int8_t { Contiguous, Preserve, ChannelsLast, ChannelsLast3d };

class TensorOptions {
 public:
  TensorOptions() = default;
  TensorOptions(Layout) {}
  TensorOptions(ScalarType type) : dtype_(type) {}
  TensorOptions(caffe2::TypeMeta type) : dtype_(type.toScalarType()) {}
  TensorOptions(MemoryFormat format) : format_(format) {}
  template <typename... Parts, typename = std::enable_if_t<std::is_constructible_v<Device, Parts&&...>>>
  TensorOptions(Parts&&... parts) : device_(Device(std::forward<Parts>(parts)...)) {}

  TensorOptions dtype(std::optional<ScalarType> type) const { return with(&TensorOptions::dtype_, type); }
  TensorOptions dtype(caffe2::TypeMeta type) const { return dtype(type.toScalarType()); }
  TensorOptions device(std::optional<Device> device) const { return with(&TensorOptions::device_, device); }
  template <typename... Parts>
  TensorOptions device(Parts&&... parts) const {
    return with(&TensorOptions::device_, Device(std::forward<Parts>(parts)...));
  }
  TensorOptions device_index(DeviceIndex index) const { return device(kCUDA, index); }
  TensorOptions memory_format(std::optional<MemoryFormat> format) const {
    return with(&TensorOptions::format_, format);
  }
  TensorOptions pinned_memory(std::optional<bool> pinned) const {
    return with(&TensorOptions::pinned_, pinned);
  }
  TensorOptions layout(std::optional<Layout>) const { return *this; }
  TensorOptions requires_grad(std::optional<bool>) const { return *this; }

  caffe2::TypeMeta dtype() const { return caffe2::TypeMeta::fromScalarType(dtype_.value_or(kFloat)); }
  Device device() const { return device_.value_or(kCPU); }
  Layout layout() const { return kStrided; }

  std::optional<ScalarType> scalar_type_opt() const { return dtype_; }
  std::optional<Device> device_opt() const { return device_; }
  std::optional<MemoryFormat> memory_format_opt() const { return format_; }
  std::optional<bool> pinned_memory_opt() const { return pinned_; }

 private:
  template <typename Field, typename Value>
  TensorOptions with(Field TensorOptions::*field, const Value& value) const {
    TensorOptions result = *this;
    result.*field = value;
    return result;
  }

  std::optional<ScalarType> dtype_;
  std::optional<Device> device_;
  std::optional<MemoryFormat> format_;
  std::optional<bool> pinned_;
};

inline TensorOptions dtype(ScalarType type) { return type; }
inline TensorOptions dtype(caffe2::TypeMeta type) { return type; }
template <typename T>
TensorOptions dtype() {
  return CppTypeToScalarType<T>::value;
}
inline TensorOptions device(Device device) { return device; }
inline TensorOptions layout(Layout layout) { return layout; }
inline TensorOptions requires_grad(bool = true) { return {}; }

}  // namespace c10

namespace at {
using namespace c10;
}  // namespace at
