#pragma once
#include "any.hpp"
#include "file.hpp"

namespace game_data::runtime {

/// One part of a key. An integer, text, bytes, an enum or an `Any` converts to it.
class KeyPart {
public:
    /// A part that no row's key has.
    KeyPart() = default;
    KeyPart(std::string_view text) : family_(Family::Text), bytes_(text) {}
    KeyPart(const std::string& text) : KeyPart(std::string_view(text)) {}
    KeyPart(const char* text) : KeyPart(std::string_view(text)) {}
    KeyPart(Bytes bytes) : family_(Family::Binary), bytes_(as_chars(bytes)) {}

    template <class T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
    KeyPart(T number) : family_(Family::Natural), number_(static_cast<std::uint64_t>(number)) {
        if constexpr (std::is_signed_v<T>) family_ = number < 0 ? Family::Negative : Family::Natural;
    }

    template <class T, std::enable_if_t<std::is_enum_v<T>, int> = 0>
    KeyPart(T member) : KeyPart(name_of(member)) {
        if (bytes_.empty()) family_ = Family::Nothing;
    }

    KeyPart(const Any& value) {
        if (const auto number = value.as_int()) *this = *number;
        else if (const auto large = value.as_uint()) *this = *large;
        else if (const auto text = value.as_text()) *this = *text;
        else if (const auto bytes = value.as_bytes()) *this = *bytes;
    }

    bool is_nothing() const { return family_ == Family::Nothing; }

    KeyPart followed_by(std::string_view suffix) const {
        KeyPart longer = *this;
        longer.suffix_ = suffix;
        return longer;
    }

    static KeyPart at(const Slot& slot, std::size_t index) {
        const std::uint64_t cell = slot.cells[index];
        if (slot.kind == Kind::UInt64) return cell;
        if (slot.kind == Kind::Str || slot.kind == Kind::Date) return as_chars(slot.file->pooled(cell));
        if (slot.kind == Kind::Binary) return slot.file->pooled(cell);
        // By its name, which holds in every file, and also for a name that the code does not know.
        if (slot.kind == Kind::Enum) return slot.definition->members[static_cast<std::size_t>(cell)];
        return from_bits<std::int64_t>(cell);
    }

    std::optional<std::int64_t> as_int() const {
        const auto number = from_bits<std::int64_t>(number_);
        return family_ == (number < 0 ? Family::Negative : Family::Natural) ? std::optional(number) : std::nullopt;
    }

    /// `other` comes from a file, so it has no suffix.
    int compare(const KeyPart& other) const {
        if (family_ != other.family_) return family_ < other.family_ ? -1 : 1;
        if (number_ != other.number_) return number_ < other.number_ ? -1 : 1;
        const int order = bytes_.compare(other.bytes_.substr(0, bytes_.size()));
        return order != 0 ? order : suffix_.compare(other.bytes_.substr(bytes_.size()));
    }

    std::uint64_t hash(std::uint64_t hashed) const {
        if (family_ >= Family::Negative) return Memo::hash(hashed, number_);
        return Memo::hash(suffix_.empty() ? hashed : Memo::hash(hashed, suffix_), bytes_);
    }

    std::string spelled() const {
        if (family_ == Family::Negative) return std::to_string(from_bits<std::int64_t>(number_));
        if (family_ == Family::Natural) return std::to_string(number_);
        return family_ == Family::Text ? in_quotes(bytes_) : "...";
    }

private:
    enum class Family { Nothing, Binary, Text, Negative, Natural };  // in the order in which keys sort

    Family family_ = Family::Nothing;
    std::uint64_t number_ = 0;
    std::string_view bytes_, suffix_;
};

/// A key to look up. Its first parts are held inline, so that a lookup allocates nothing.
class Key {
public:
    static constexpr std::size_t held = 4;

    std::size_t size() const { return size_; }
    const KeyPart& operator[](std::size_t index) const { return index < held ? first_[index] : rest_[index - held]; }

    void add(const KeyPart& part) {
        if (size_ < held) first_[size_] = part;
        else rest_.push_back(part);
        ++size_;
    }

    /// As a key, a list is its parts.
    void add_parts(const Any& value) {
        if (value.kind() == AnyKind::List) value.for_each_item([this](const Any& item) { add(item); });
        else add(value);
    }

    void add_parts(const Slot& slot, std::size_t index) {
        if (slot.kind == Kind::Any) add_parts(Any(slot.file->pooled(slot.cells[index])));
        else if (slot.kind != Kind::Tuple) add(KeyPart::at(slot, index));
        else
            for (const Slot& part : slot.parts) add_parts(part, static_cast<std::size_t>(slot.cells[index]));
    }

    /// That of an index's entry goes on with its row's, so no two are equal.
    static Key of_row(const Keys& keys, std::size_t row) {
        Key key;
        for (std::size_t at = 0; at < keys.parts.size(); ++at) {
            // Files may differ in the filler that stands for None.
            const bool is_filler = keys.is_index && at > 0 && at % 2 == 0 && keys.parts[at - 1].cells[row] == 0;
            if (!is_filler) key.add_parts(keys.parts[at], row);
        }
        if (keys.is_index)
            for (const Slot& part : keys.table->keys.parts) key.add_parts(part, keys.row_at(row));
        return key;
    }

    /// Below zero if this key comes before the row's, and zero if they are equal.
    int compare(const Keys& keys, std::size_t row) const {
        if (keys.parts[0].kind != Kind::Any && !keys.is_index)
            return compare_parts(keys.parts.size(), [&](std::size_t part) { return KeyPart::at(keys.parts[part], row); });
        const Key stored = of_row(keys, row);
        return compare_parts(stored.size(), [&](std::size_t part) { return stored[part]; });
    }

    struct Place {
        std::size_t row;  // that has the key, or before which it belongs
        bool is_found;
    };

    Place search(const Keys& keys, std::size_t low, std::size_t high) const {
        const Slot& ids = keys.parts[0];
        const auto number = size_ == 1 && keys.parts.size() == 1 ? first_[0].as_int() : std::nullopt;
        if (!number || !ids.has_ids())
            return bisect(low, high, [&](std::size_t row) { return compare(keys, row); });
        // Most keys are one id. Ids that count up are stored as their distance from a line, which leaves few rows to
        // search.
        const std::int64_t wanted = *number;
        if (ids.cells.step != 0 && wanted >= INT32_MIN && wanted <= INT32_MAX) {
            const auto last_within = [&](std::uint64_t distance) {
                const auto rise =
                    from_bits<std::int64_t>(static_cast<std::uint64_t>(wanted) - ids.cells.base - distance);
                return rise < 0 ? 0 : static_cast<std::uint64_t>(rise) / ids.cells.step;
            };
            high = static_cast<std::size_t>(std::clamp<std::uint64_t>(last_within(0) + 1, low, high));
            low = static_cast<std::size_t>(std::clamp<std::uint64_t>(last_within(ids.cells.mask), low, high));
        }
        return bisect(low, high, [&](std::size_t row) {
            const auto stored = from_bits<std::int64_t>(ids.cells[row]);
            return wanted == stored ? 0 : wanted < stored ? -1 : 1;
        });
    }

    std::uint64_t hash() const {
        std::uint64_t hashed = 0;
        for (std::size_t i = 0; i < size_; ++i) hashed = (*this)[i].hash(hashed);
        return hashed;
    }

    std::string spelled() const {
        std::string text;
        for (std::size_t i = 0; i < size_; ++i) text += (i == 0 ? "" : ", ") + (*this)[i].spelled();
        return size_ == 1 ? text : "(" + text + ")";
    }

private:
    template <class PartAt>
    int compare_parts(std::size_t count, PartAt stored) const {
        for (std::size_t i = 0; i < size_ && i < count; ++i) {
            if (const int order = (*this)[i].compare(stored(i))) return order;
        }
        return size_ == count ? 0 : size_ < count ? -1 : 1;
    }

    template <class Compare>
    static Place bisect(std::size_t low, std::size_t high, Compare order_at) {
        while (low < high) {
            const std::size_t middle = low + (high - low) / 2;
            const int order = order_at(middle);
            if (order == 0) return {middle, true};
            if (order > 0) low = middle + 1;
            else high = middle;
        }
        return {low, false};
    }

    KeyPart first_[held];
    std::vector<KeyPart> rest_;
    std::size_t size_ = 0;
};

}  // namespace game_data::runtime
