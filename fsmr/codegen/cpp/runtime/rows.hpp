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

    std::optional<std::int64_t> as_int() const {
        const auto number = from_bits<std::int64_t>(number_);
        return family_ == (number < 0 ? Family::Negative : Family::Natural) ? std::optional(number) : std::nullopt;
    }

    int compare(const KeyPart& other) const {
        if (family_ != other.family_) return family_ < other.family_ ? -1 : 1;
        if (number_ != other.number_) return number_ < other.number_ ? -1 : 1;
        return bytes_.compare(other.bytes_);
    }

    std::uint64_t hash(std::uint64_t hashed) const {
        return family_ >= Family::Negative ? Memo::hash(hashed, number_) : Memo::hash(hashed, bytes_);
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
    std::string_view bytes_;
};

/// A key to look up. Its first parts are held inline, so that a lookup allocates nothing.
class Key {
public:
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
        else if (slot.kind != Kind::Tuple) add(part_at(slot, index));
        else
            for (const Slot& part : slot.parts) add_parts(part, static_cast<std::size_t>(slot.cells[index]));
    }

    static Key of_row(const Keys& keys, std::size_t row) {
        Key key;
        for (const Slot& part : keys.parts) key.add_parts(part, row);
        return key;
    }

    /// Below zero if this key comes before the row's, and zero if they are equal.
    int compare(const Keys& keys, std::size_t row) const {
        if (keys.parts[0].kind != Kind::Any)
            return compare_parts(keys.parts.size(), [&](std::size_t part) { return part_at(keys.parts[part], row); });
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
    static constexpr std::size_t held = 4;

    static KeyPart part_at(const Slot& slot, std::size_t index) {
        const std::uint64_t cell = slot.cells[index];
        if (slot.kind == Kind::UInt64) return cell;
        if (slot.kind == Kind::Str || slot.kind == Kind::Date) return as_chars(slot.file->pooled(cell));
        if (slot.kind == Kind::Binary) return slot.file->pooled(cell);
        // By its name, which holds in every file, and also for a name that the code does not know.
        if (slot.kind == Kind::Enum) return slot.definition->members[static_cast<std::size_t>(cell)];
        return from_bits<std::int64_t>(cell);
    }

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

/// Rows that follow each other both in one file and in the patched table.
struct Run {
    const FileTable* table = nullptr;
    std::size_t start = 0, end = 0;
};

/// One row of one file, or none.
struct FileRow {
    const FileTable* table = nullptr;
    std::size_t row = 0;

    explicit operator bool() const { return table != nullptr; }
};

/// A table's rows in key order. Patches cut it into runs, so they cost only as much as they change.
class Rows {
public:
    const FileTable& newest() const { return *newest_; }
    const std::vector<Run>& runs() const { return runs_; }  // none is empty

    void lay(FileTable& table) {
        merge(table.removed, nullptr);
        merge(table.keys, &table);
        if (newest_) newest_->above = &table;
        else oldest_ = &table;
        newest_ = &table;
        memo_ = Memo(table.total, spread());
    }

    FileRow find(const Key& key) const {
        const std::uint64_t tag = Memo::tag(key.hash());
        const FileRow found = recall(tag);
        return found && key.compare(found.table->keys, found.row) == 0 ? found : remember(tag, search(key));
    }

    /// The same, several times as fast, for a table whose key is one signed int.
    FileRow find(std::int64_t id) const {
        const bool is_exact = id >= INT32_MIN && id <= INT32_MAX;
        const auto bits = static_cast<std::uint64_t>(id);
        const auto tag = is_exact ? Memo::exact_tag(bits) : Memo::tag(Memo::hash(0, bits));
        const FileRow found = recall(tag);
        return found && (is_exact || found.table->keys.parts[0].cells[found.row] == bits) ? found : learn(tag, id);
    }

    /// Likewise, for a table whose key is one text.
    FileRow find(std::string_view text) const {
        const std::uint64_t tag = Memo::tag(Memo::hash(0, text));
        const FileRow found = recall(tag);
        const Slot* const names = found ? found.table->keys.parts.data() : nullptr;
        return names && as_chars(names->file->pooled(names->cells[found.row])) == text ? found : learn(tag, text);
    }

    /// Without the memo.
    FileRow search(const Key& key) const {
        if (runs_.empty()) return {};
        const auto is_before = [&](const Run& each) { return key.compare(each.table->keys, each.end - 1) > 0; };
        const Run& run = *std::partition_point(runs_.begin(), runs_.end() - 1, is_before);
        const Key::Place place = key.search(run.table->keys, run.start, run.end);
        return place.is_found ? FileRow{run.table, place.row} : FileRow{};
    }

    /// The key that a reference names here. A text's starts with this language, or else with the table's first.
    Key key_of(const Slot& reference, std::size_t index, bool is_text, std::string_view language = {}) const {
        Key key;
        const auto& languages = newest().languages;
        if (is_text && !languages.empty())
            key.add(std::find(languages.begin(), languages.end(), language) == languages.end() ? languages[0]
                                                                                               : language);
        key.add_parts(reference, index);
        return key;
    }

private:
    std::uint64_t spread() const {
        if (runs_.empty() || newest().keys.parts.size() != 1 || !newest().keys.parts[0].has_ids()) return UINT64_MAX;
        const Run &first = runs_.front(), &last = runs_.back();
        return last.table->keys.parts[0].cells[last.end - 1] - first.table->keys.parts[0].cells[first.start];
    }

    FileRow recall(std::uint64_t tag) const {
        FileRow found{oldest_, 0};
        if (!memo_.recall(tag, found.row)) return {};
        for (; found.row >= found.table->keys.count; found.table = found.table->above)
            found.row -= found.table->keys.count;
        return found;
    }

    FileRow remember(std::uint64_t tag, FileRow found) const {
        if (!found) return found;
        std::uint64_t place = found.row;
        for (const FileTable* each = oldest_; each != found.table; each = each->above) place += each->keys.count;
        memo_.remember(tag, place);
        return found;
    }

    template <class Part>
    FSMR_APART FileRow learn(std::uint64_t tag, Part part) const {
        Key key;
        key.add(part);
        return remember(tag, search(key));
    }

    /// Takes these keys out of the runs, and puts the rows of `source`, if any, in their place.
    void merge(const Keys& keys, const FileTable* source) {
        std::size_t next = 0;
        for (Run run : std::exchange(runs_, {})) {
            for (; next < keys.count && run.start < run.end; ++next) {
                const Key key = Key::of_row(keys, next);
                if (key.compare(run.table->keys, run.end - 1) > 0) break;
                const Key::Place place = key.search(run.table->keys, run.start, run.end);
                append({run.table, run.start, place.row});
                append({source, next, next + 1});
                run.start = place.is_found ? place.row + 1 : place.row;
            }
            append(run);
        }
        append({source, next, keys.count});
    }

    void append(const Run& run) {
        if (!run.table || run.start == run.end) return;
        if (!runs_.empty() && runs_.back().table == run.table && runs_.back().end == run.start)
            runs_.back().end = run.end;
        else runs_.push_back(run);
    }

    std::vector<Run> runs_;
    FileTable *oldest_ = nullptr, *newest_ = nullptr;
    Memo memo_;  // its places count the rows of all layers, oldest first
};

}  // namespace game_data::runtime
