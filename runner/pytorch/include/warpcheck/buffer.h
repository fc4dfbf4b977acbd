// An array that grows, and text. <vector> and <string> would double the time that nvcc takes over most files.
#pragma once

#include <cstddef>
#include <cstdio>
#include <cstring>
#include <type_traits>
#include <utility>

namespace warpcheck::thin {

template <typename T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(const T* items, std::size_t count) { append(items, count); }
  Buffer(const Buffer& other) : Buffer(other.data_, other.size_) {}
  ~Buffer() { delete[] data_; }

  // Keeps its memory if that is enough.
  Buffer& operator=(const Buffer& other) {
    if (this == &other) return *this;
    size_ = 0;
    append(other.data_, other.size_);
    return *this;
  }

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] T* begin() const { return data_; }
  [[nodiscard]] T* end() const { return data_ + size_; }

  void push_back(const T& item) { append(&item, 1); }

  // The items must lie elsewhere.
  void append(const T* items, std::size_t count) {
    if (size_ + count > capacity_) {
      capacity_ = 2 * (size_ + count) + 8;
      T* grown = new T[capacity_]();
      for (std::size_t i = 0; i < size_; ++i) grown[i] = data_[i];
      delete[] std::exchange(data_, grown);
    }
    for (std::size_t i = 0; i < count; ++i) data_[size_++] = items[i];
  }

 private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

// A view of any kind of string. It is never made of zeros, which are a convolution's padding.
struct Chars {
  template <typename Char, typename = std::enable_if_t<std::is_same_v<Char, char>>>
  Chars(const Char* first, std::size_t size) : first(first), size(size) {}
  template <typename Char, typename = std::enable_if_t<std::is_same_v<Char, char>>>
  Chars(const Char* text) : Chars(text, std::strlen(text)) {}
  template <typename String, typename = std::enable_if_t<std::is_convertible_v<
                                 decltype(std::declval<const String&>().data()), const char*>>>
  Chars(const String& text) : Chars(text.data(), text.size()) {}

  const char* first;
  std::size_t size;
};

// Takes strings and numbers as a std::ostringstream does.
class Text {
 public:
  Text() { chars_.push_back('\0'); }
  explicit Text(Chars text) : Text() { append(text); }

  [[nodiscard]] const char* data() const { return chars_.data(); }
  [[nodiscard]] std::size_t size() const { return chars_.size() - 1; }
  [[nodiscard]] const Text& str() const { return *this; }

  Text& operator<<(const char* text) { return append(text); }
  Text& operator<<(const Text& text) { return append(text); }
  Text& operator<<(char letter) { return append({&letter, 1}); }
  Text& operator<<(int number) { return print("%d", number); }
  Text& operator<<(unsigned number) { return print("%u", number); }
  Text& operator<<(long number) { return print("%ld", number); }
  Text& operator<<(unsigned long number) { return print("%lu", number); }
  Text& operator<<(long long number) { return print("%lld", number); }
  Text& operator<<(unsigned long long number) { return print("%llu", number); }
  Text& operator<<(double number) { return print("%g", number); }

 private:
  Text& append(Chars text) {
    for (std::size_t i = 0; i < text.size; ++i) {
      chars_.end()[-1] = text.first[i];
      chars_.push_back('\0');
    }
    return *this;
  }

  template <typename Number>
  Text& print(const char* format, Number number) {
    char digits[32];
    std::snprintf(digits, sizeof digits, format, number);
    return append(digits);
  }

  Buffer<char> chars_;
};

}  // namespace warpcheck::thin
