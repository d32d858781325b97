#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <vector>

#ifdef _WIN32
// As <windows.h> declares it. That header would bring its macros into every file that includes this one.
extern "C" __declspec(dllimport) int __stdcall MultiByteToWideChar(unsigned int, unsigned long, const char*, int,
                                                                   wchar_t*, int);
#endif

// For the slow path of a lookup, so that the quick one is small enough to be inlined.
#ifdef _MSC_VER
#define FSMR_APART __declspec(noinline)
#else
#define FSMR_APART __attribute__((noinline))
#endif

namespace game_data::runtime {

/// Items that something else owns.
template <class T>
class Span {
public:
    constexpr Span() = default;
    constexpr Span(const T* first, std::size_t count) : data_(first), size_(count) {}
    template <std::size_t N>
    constexpr Span(const T (&items)[N]) : Span(items, N) {}
    Span(const std::vector<T>& items) : Span(items.data(), items.size()) {}

    constexpr const T* data() const { return data_; }
    constexpr std::size_t size() const { return size_; }
    constexpr bool empty() const { return size_ == 0; }
    constexpr const T* begin() const { return data_; }
    constexpr const T* end() const { return data_ + size_; }
    constexpr const T& operator[](std::size_t at) const { return data_[at]; }

    friend bool operator==(Span a, Span b) { return std::equal(a.begin(), a.end(), b.begin(), b.end()); }
    friend bool operator!=(Span a, Span b) { return !(a == b); }

private:
    const T* data_ = nullptr;
    std::size_t size_ = 0;
};

using Bytes = Span<std::uint8_t>;

inline std::string_view as_chars(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

inline std::string in_quotes(std::string_view name) { return '"' + std::string(name) + '"'; }

inline void add_missing(std::vector<std::string_view>& names, const std::vector<std::string_view>& more) {
    for (const std::string_view name : more) {
        if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
    }
}

template <class To, class From>
To from_bits(From bits) {
    static_assert(sizeof(To) == sizeof(From));
    To value{};
    std::memcpy(&value, &bits, sizeof value);
    return value;
}

/// Eight bytes, as a little-endian number.
inline std::uint64_t load(const std::uint8_t* at) {
    std::uint64_t value = 0;
    std::memcpy(&value, at, sizeof value);
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    value = __builtin_bswap64(value);
#endif
    return value;
}

/// zlib's CRC-32, of eight bytes or more. Its polynomial divides x^300 + x^155 + x^117 + x^89 + 1, also where x stands
/// for a word. So each word can be folded into four later ones, and only the last 300 need dividing.
inline std::uint32_t checksum_of(Bytes bytes) {
    std::uint64_t folded[512] = {}, crc = 0;  // the latest words
    const auto divide = [&](std::uint64_t more, int bits) {
        for (crc ^= more; bits > 0; --bits) crc = (crc >> 1) ^ ((crc & 1) * 0xEDB88320u);
    };
    folded[512 - 300] = 0xFFFFFFFFu;
    const std::size_t words = bytes.size() / 8;
    for (std::size_t i = 0; i < words; ++i) {
        std::uint64_t word = load(&bytes[8 * i]) ^ folded[(i - 145) % 512] ^ folded[(i - 183) % 512] ^
                             folded[(i - 211) % 512] ^ folded[(i - 300) % 512];
        if (i + 300 >= words) divide(std::exchange(word, 0), 64);
        folded[i % 512] = word;
    }
    for (std::size_t at = 8 * words; at < bytes.size(); ++at) divide(bytes[at], 8);
    return ~static_cast<std::uint32_t>(crc);
}

/// For a mistake in the calling code, which has no value to go on with.
[[noreturn]] inline void stop(const char* reason) {
    std::fprintf(stderr, "%s\n", reason);
    std::abort();
}

/// A value, or the reason why there is none. Test it before you use `->` or `*`.
template <class T>
class [[nodiscard]] Result {
public:
    explicit Result(T value) : value_(std::move(value)) {}
    Result(std::nullopt_t, std::string reason) : error_(std::move(reason)) {}

    explicit operator bool() const { return value_.has_value(); }
    const std::string& error() const { return error_; }

    T& operator*() & { return require(), *value_; }
    const T& operator*() const& { return require(), *value_; }
    T operator*() && { return require(), std::move(*value_); }
    T* operator->() { return &**this; }
    const T* operator->() const { return &**this; }

private:
    void require() const {
        if (!value_) stop(error_.c_str());
    }

    std::optional<T> value_;
    std::string error_;
};

/// The path is UTF-8, on Windows too.
inline std::FILE* open_for_reading(const std::string& path) {
#ifdef _WIN32
    constexpr unsigned int utf8 = 65001;
    std::vector<wchar_t> wide(path.size() + 1);
    std::FILE* file = nullptr;
    const bool is_converted =
        ::MultiByteToWideChar(utf8, 0, path.c_str(), -1, wide.data(), static_cast<int>(wide.size())) != 0;
    return is_converted && _wfopen_s(&file, wide.data(), L"rb") == 0 ? file : nullptr;
#else
    return std::fopen(path.c_str(), "rb");
#endif
}

/// Nothing if the file cannot be read, or is too large to be a pack.
inline std::optional<std::vector<std::uint8_t>> read_file(const std::string& path) {
    std::FILE* const file = open_for_reading(path);
    if (!file) return std::nullopt;
    // A folder opens and may have a size, but reading it fails.
    const bool is_readable = std::fgetc(file) != EOF || !std::ferror(file);
    const std::int64_t size = is_readable && std::fseek(file, 0, SEEK_END) == 0 ? std::ftell(file) : -1;
    std::optional<std::vector<std::uint8_t>> content;
    if (size >= 0 && size <= INT32_MAX && std::fseek(file, 0, SEEK_SET) == 0) {
        content.emplace(static_cast<std::size_t>(size));
        if (size > 0 && std::fread(content->data(), 1, content->size(), file) != content->size()) content.reset();
    }
    std::fclose(file);
    return content;
}

}  // namespace game_data::runtime
