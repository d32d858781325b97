#pragma once
#include "cell.hpp"

namespace game_data::runtime {

/// Gives values, not references, since each is read from the pack when it is asked for.
template <class T, class Position>
class Iterator {
public:
    using iterator_category = std::input_iterator_tag;
    using value_type = T;
    using difference_type = std::ptrdiff_t;
    using pointer = void;
    using reference = T;

    Iterator() = default;
    explicit Iterator(const Position& at) : at_(at) {}

    T operator*() const { return at_.read(); }
    Iterator& operator++() { return at_.advance(), *this; }
    Iterator operator++(int) { return std::exchange(*this, ++Iterator(*this)); }
    friend bool operator==(const Iterator& a, const Iterator& b) { return a.at_.is(b.at_); }
    friend bool operator!=(const Iterator& a, const Iterator& b) { return !(a == b); }

private:
    Position at_{};
};

/// A list in a pack.
template <class T>
class List {
    struct Position {
        Cell cell;

        T read() const { return cell.as<T>(); }
        void advance() { ++cell.index; }
        bool is(const Position& other) const { return cell.index == other.cell.index; }
    };

public:
    using iterator = Iterator<T, Position>;

    List() = default;
    explicit List(const Cell& list, std::size_t part = 0)
        : first_{&list.slot->parts[part], list.position(), list.link, list.is_text},
          size_(static_cast<std::size_t>(list.slot->cells[list.index + 1]) - first_.index) {}

    std::size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    iterator begin() const { return from(0); }
    iterator end() const { return from(size_); }

    /// The program stops if there is no such item.
    T operator[](std::size_t index) const {
        if (index >= size_) stop("an index is past the end of a list in the pack");
        return *from(index);
    }

private:
    iterator from(std::size_t index) const {
        return iterator(Position{{first_.slot, first_.index + index, first_.link, first_.is_text}});
    }

    Cell first_;
    std::size_t size_ = 0;
};

/// A map in a pack, in the order in which it was written.
template <class K, class V>
class Map {
    struct Position {
        typename List<K>::iterator key;
        typename List<V>::iterator value;

        std::pair<K, V> read() const { return {*key, *value}; }
        void advance() { ++key, ++value; }
        bool is(const Position& other) const { return key == other.key; }
    };

public:
    using iterator = Iterator<std::pair<K, V>, Position>;

    Map() = default;
    explicit Map(const Cell& map) : map_(map) {}

    std::size_t size() const { return keys().size(); }
    bool empty() const { return size() == 0; }
    iterator begin() const { return iterator(Position{keys().begin(), values().begin()}); }
    iterator end() const { return iterator(Position{keys().end(), values().end()}); }
    List<K> keys() const { return map_.slot ? List<K>(Cell{map_.slot, map_.index}) : List<K>(); }
    List<V> values() const { return map_.slot ? List<V>(map_, 1) : List<V>(); }

    bool contains(const K& key) const { return place_of(key) != nowhere; }

    std::optional<V> find(const K& key) const {
        const std::size_t place = place_of(key);
        if (place == nowhere) return std::nullopt;
        return std::optional<V>(std::in_place, Cell{&map_.slot->parts[1], place, map_.link, map_.is_text}.as<V>());
    }

private:
    static constexpr std::size_t nowhere = SIZE_MAX;
    static constexpr std::size_t few_keys = 4;  // which are not worth the memo's memory

    Cell cell_at(std::size_t place) const { return {map_.slot->parts.data(), place}; }
    K key_at(std::size_t place) const { return cell_at(place).template as<K>(); }

    /// A tag ends in the map's index, so it never leads into another map.
    std::size_t place_of(const K& key) const {
        if (!map_.slot) return nowhere;
        const Slot& maps = *map_.slot;
        std::uint64_t number = UINT64_MAX;
        if constexpr (std::is_scalar_v<K>) number = static_cast<std::uint64_t>(key);
        const bool is_exact = std::is_scalar_v<K> && number >> (32 - maps.index_bits) == 0;
        const std::uint64_t bits = (is_exact ? number : Memo::tag(hash(key))) << maps.index_bits | map_.index;
        const std::uint64_t tag = is_exact ? Memo::exact_tag(bits) : bits & UINT32_MAX;
        std::size_t place = 0;
        return maps.memo.recall(tag, place) && (is_exact || key_at(place) == key) ? place : search(key, tag);
    }

    FSMR_APART std::size_t search(const K& key, std::uint64_t tag) const {
        const std::size_t start = map_.position(), count = size();
        for (std::size_t place = start; place < start + count; ++place) {
            if (key_at(place) != key) continue;
            if (cell_at(place).is_ambiguous()) break;
            if (count > few_keys) map_.slot->memo.remember(tag, place);
            return place;
        }
        return nowhere;
    }

    static std::uint64_t hash(const K& key) {
        if constexpr (std::is_same_v<K, Bytes>) return Memo::hash(0, as_chars(key));
        else if constexpr (std::is_same_v<K, std::string_view>) return Memo::hash(0, key);
        else return Memo::hash(0, static_cast<std::uint64_t>(key));
    }

    Cell map_;
};

/// Something of each row in a range of a table or an index, in its order.
template <class T, T (*Read)(FileRow)>
class EachRow {
    struct Position {
        const Run* run = nullptr;
        std::size_t position = 0;

        T read() const { return Read(run->row_at(position)); }
        void advance() { run += run->at(++position) == run->end; }
        bool is(const Position& other) const { return position == other.position; }
    };

public:
    using iterator = Iterator<T, Position>;

    EachRow() = default;
    explicit EachRow(const KeyRange& range) : range_(range) {}

    std::size_t size() const { return range_.end - range_.start; }
    bool empty() const { return size() == 0; }
    iterator begin() const { return empty() ? end() : from(range_.start); }
    iterator end() const { return iterator(Position{nullptr, range_.end}); }

protected:
    iterator from(std::size_t position) const { return iterator(Position{range_.order->run_at(position), position}); }

    KeyRange range_;
};

template <class Row>
Row read_row(FileRow found) {
    return Cell{&found.table->values, found.row}.as<Row>();
}

/// Some rows of a table.
template <class Row>
class RowList : public EachRow<Row, read_row<Row>> {
public:
    using EachRow<Row, read_row<Row>>::EachRow;

    /// The program stops if there is no such row.
    Row operator[](std::size_t index) const {
        if (index >= this->size()) stop("an index is past the end of a list of rows");
        return *this->from(this->range_.start + index);
    }
};

/// Rows by their keys. A loop gives the rows in key order, and each is read in place, one field at a time.
template <class Row, class... Parts>
class Table : public EachRow<Row, read_row<Row>> {
    template <std::size_t At>
    using Part = std::tuple_element_t<At, std::tuple<Parts...>>;

public:
    using key_type = std::conditional_t<sizeof...(Parts) == 1, Part<0>, std::tuple<Parts...>>;

    explicit Table(const Rows& rows) : EachRow<Row, read_row<Row>>(rows.all()), rows_(&rows) {}

    std::optional<Row> find(const Parts&... parts) const { return row_at(look_up(parts...)); }
    bool contains(const Parts&... parts) const { return bool(look_up(parts...)); }

    /// The rows whose keys start with these parts.
    template <class... Given>
    RowList<Row> with_prefix(const Given&... parts) const {
        return RowList<Row>(range_of(std::index_sequence_for<Given...>(), parts...));
    }

    /// The rows from one key to another, with both.
    RowList<Row> between(const key_type& low, const key_type& high) const {
        return RowList<Row>(range_of(low).through(range_of(high)));
    }

    /// The last row at or below a key.
    std::optional<Row> floor(const Parts&... parts) const { return row_at(range_of(key_type(parts...)).last_row()); }

    auto keys() const { return EachRow<key_type, read_key>(this->range_); }
    /// Pairs of a key and its row.
    auto entries() const { return EachRow<std::pair<key_type, Row>, read_entry>(this->range_); }

protected:
    template <class... Given>
    FileRow look_up(const Given&... parts) const {
        if constexpr (std::is_same_v<key_type, std::int32_t> || std::is_same_v<key_type, std::int64_t> ||
                      std::is_same_v<key_type, std::string_view>) {
            return rows_->find(parts...);
        } else if constexpr (sizeof...(Parts) > Key::held) {
            return this->range_.with(parts...).row();
        } else {
            Key key;
            (add_to(key, parts), ...);
            return rows_->find(key);
        }
    }

    static std::optional<Row> row_at(FileRow found) {
        return found ? std::optional<Row>(std::in_place, read_row<Row>(found)) : std::nullopt;
    }

    const Rows* rows_;

private:
    template <class Given>
    static void add_to(Key& key, const Given& part) {
        if constexpr (std::is_same_v<Given, Any>) key.add_parts(part);
        else key.add(part);
    }

    template <std::size_t... At>
    KeyRange range_of(std::index_sequence<At...>, const Part<At>&... parts) const {
        static_assert(!std::is_same_v<key_type, Any>, "keys that have no declared type have no ranges");
        return this->range_.with(parts...);
    }

    KeyRange range_of(const std::tuple<Parts...>& key) const {
        const auto whole = [&](const Parts&... parts) { return range_of(std::index_sequence_for<Parts...>(), parts...); };
        return std::apply(whole, key);
    }

    static key_type read_key(FileRow found) {
        const Slot* part = found.table->keys.parts.data();
        return key_type{Cell{part++, found.row}.as<Parts>()...};  // braces evaluate from left to right
    }

    static std::pair<key_type, Row> read_entry(FileRow found) { return {read_key(found), read_row<Row>(found)}; }
};

/// Strings by their language and key.
class StringTable : public Table<std::string_view, std::string_view, std::string_view> {
public:
    using Table::Table;

    /// The string in the current language, or else in the first.
    std::optional<std::string_view> translate(std::string_view key) const {
        return row_at(rows_->translate(language(), key));
    }

    /// Likewise, in the form that the language has for this count.
    template <class Number, std::enable_if_t<std::is_arithmetic_v<Number>, int> = 0>
    std::optional<std::string_view> translate(std::string_view key, Number count) const {
        return row_at(rows_->translate(language(), key, true, size_of(count)));
    }

private:
    std::string_view language() const { return rows_->newest().values.file->pack->language(); }

    /// Without its sign. A fraction has none.
    template <class Number>
    static std::optional<std::uint64_t> size_of(Number count) {
        if constexpr (std::is_floating_point_v<Number>) {
            const Number size = count < 0 ? -count : count;
            if (!(size < Number(0x1p64)) || Number(static_cast<std::uint64_t>(size)) < size) return std::nullopt;
            return static_cast<std::uint64_t>(size);
        } else {
            return count > 0 ? static_cast<std::uint64_t>(count) : 0 - static_cast<std::uint64_t>(count);
        }
    }
};

/// A table whose keys have no declared type. It lists each key as an `Any` that is a list of its parts.
template <class Row>
class OpenTable : public Table<Row, Any> {
public:
    using Table<Row, Any>::Table;

    /// Each part is an integer, text or bytes.
    template <class... Parts>
    std::optional<Row> find(const Parts&... parts) const {
        return this->row_at(this->look_up(parts...));
    }

    template <class... Parts>
    bool contains(const Parts&... parts) const {
        return bool(this->look_up(parts...));
    }
};

}  // namespace game_data::runtime
