#pragma once
#include "basics.hpp"

namespace game_data::runtime {

/// A hash table of the places where searches have found keys. It fills as it is used, so that no lookup waits for an
/// index to be built. Threads may race here: the worst outcome is that a key is searched for again.
class Memo {
public:
    /// `spread` is how far apart the keys lie, if they are ints. Close ones each get an entry of their own.
    explicit Memo(std::uint64_t keys = 0, std::uint64_t spread = UINT64_MAX) {
        const bool are_close = spread < 4 * keys;
        while (shift_ > 64 - most_bits && size() < (are_close ? spread + 1 : 2 * keys)) --shift_;
        if (are_close) factor_ = std::uint64_t{1} << shift_;
    }
    // Only while the pack is opened, when it is still empty.
    Memo(Memo&& other) noexcept : factor_(other.factor_), shift_(other.shift_) {}
    Memo& operator=(Memo&& other) noexcept { return factor_ = other.factor_, shift_ = other.shift_, *this; }
    ~Memo() { delete[] entries_.load(); }

    /// Of a key of 32 bits, which is its own tag, so that the place needs no check.
    static std::uint64_t exact_tag(std::uint64_t key) { return std::uint64_t{1} << 32 | (key & UINT32_MAX); }
    /// Other keys may have the same, so check the key at the place.
    static std::uint64_t tag(std::uint64_t hashed) { return hashed >> 32 | 1; }

    static std::uint64_t hash(std::uint64_t hashed, std::uint64_t word) { return (hashed ^ hashed >> 32 ^ word) * golden; }

    static std::uint64_t hash(std::uint64_t hashed, std::string_view text) {
        const auto bytes = reinterpret_cast<const std::uint8_t*>(text.data());
        hashed = hash(hashed, text.size());
        if (text.size() < 4) {
            for (std::size_t at = 0; at < text.size(); ++at) hashed = hash(hashed, std::uint64_t{bytes[at]});
            return hashed;
        }
        if (text.size() < 8) {
            // Two halves that may overlap cover it without a loop, whose end is hard to predict.
            std::uint32_t first = 0, last = 0;
            std::memcpy(&first, bytes, 4);
            std::memcpy(&last, bytes + text.size() - 4, 4);
            return hash(hashed, std::uint64_t{first} << 32 | last);
        }
        for (std::size_t at = 0; at < text.size() - 8; at += 8) hashed = hash(hashed, load(bytes + at));
        return hash(hashed, load(bytes + text.size() - 8));
    }

    bool recall(std::uint64_t key_tag, std::size_t& place) const {
        Entry* const entries = entries_.load(std::memory_order_acquire);
        if (!entries) return false;
        const std::uint64_t entry = probe(entries, key_tag).second;
        place = static_cast<std::size_t>(entry & INT32_MAX);
        return entry >> place_bits == key_tag;
    }

    void remember(std::uint64_t key_tag, std::uint64_t place) const {
        Entry* entries = entries_.load();
        if (!entries) {
            std::unique_ptr<Entry[]> made(new Entry[size() + probes]());
            if (entries_.compare_exchange_strong(entries, made.get())) entries = made.release();
        }
        const auto [at, entry] = probe(entries, key_tag);
        if (entry == 0 && place <= INT32_MAX) at->store(key_tag << place_bits | place, std::memory_order_relaxed);
    }

private:
    using Entry = std::atomic<std::uint64_t>;  // a tag above a place, or 0

    static constexpr unsigned place_bits = 31, most_bits = 24, probes = 32;
    static constexpr std::uint64_t golden = 0x9E3779B97F4A7C15u;

    std::size_t size() const { return std::size_t{1} << (64 - shift_); }

    /// Stops at the tag's entry, at an empty one, or after so many that a search is as good.
    std::pair<Entry*, std::uint64_t> probe(Entry* entries, std::uint64_t key_tag) const {
        Entry* const first = entries + (key_tag * factor_ >> shift_);
        for (Entry* at = first;; ++at) {
            const std::uint64_t entry = at->load(std::memory_order_relaxed);
            if (entry >> place_bits == key_tag || entry == 0 || at == first + probes) return {at, entry};
        }
    }

    std::uint64_t factor_ = golden;
    unsigned shift_ = 63;
    mutable std::atomic<Entry*> entries_{nullptr};  // made when the first key is found
};

}  // namespace game_data::runtime
