#pragma once
#include "pack.hpp"

namespace game_data::runtime {

class Record;

template <class T>
inline constexpr bool is_optional_type = false;
template <class T>
inline constexpr bool is_optional_type<std::optional<T>> = true;
template <class T>
inline constexpr bool is_tuple_type = false;
template <class... Parts>
inline constexpr bool is_tuple_type<std::tuple<Parts...>> = true;

/// One value of a slot. It was checked when the pack was opened.
struct Cell {
    const Slot* slot = nullptr;  // null if a reference has no row
    std::size_t index = 0;
    const Rows* link = nullptr;  // if set, each reference in this value reads as its row there
    bool is_text = false;

    std::uint64_t bits() const { return slot->cells[index]; }
    std::size_t position() const { return static_cast<std::size_t>(bits()); }

    template <class T>
    T as() const {
        return (link && !slot->has_items() ? followed() : *this).template read<T>();
    }

    /// Whether it is an enum's `unrecognized`, and that stands for several names in these files.
    bool is_ambiguous() const {
        const Definition* own = slot->definition;
        if (slot->kind != Kind::Enum || own->values[position()] != own->unrecognized) return false;
        for (const auto& file : slot->file->pack->files) {
            for (const Definition& other : file->definitions) {
                for (std::size_t i = 0; other.name == own->name && i < other.values.size(); ++i) {
                    if (other.values[i] == own->unrecognized && other.members[i] != own->members[position()]) return true;
                }
            }
        }
        return false;
    }

private:
    Cell followed() const {
        const FileRow found = slot->has(index) ? row() : FileRow{};
        return found ? Cell{&found.table->values, found.row} : Cell{};
    }

    FileRow row() const {
        if (is_text) return link->translate(slot->file->pack->language(), read<std::string_view>());
        const auto& parts = link->newest().keys.parts;
        if (parts.size() == 1 && parts[0].has_ids()) return link->find(read<std::int64_t>());
        if (parts.size() == 1 && parts[0].kind == Kind::Str) return link->find(read<std::string_view>());
        Key key;
        key.add_parts(*slot, index);
        return link->find(key);
    }

    template <class T>
    T read() const {
        if constexpr (is_optional_type<T>) return slot && slot->has(index) ? T(read<typename T::value_type>()) : T();
        else if constexpr (is_tuple_type<T>) return read_parts<T>(std::make_index_sequence<std::tuple_size_v<T>>());
        else if constexpr (std::is_same_v<T, bool>) return bits() != 0;
        else if constexpr (std::is_same_v<T, float>) return from_bits<float>(static_cast<std::uint32_t>(bits()));
        else if constexpr (std::is_same_v<T, double>) return from_bits<double>(bits());
        else if constexpr (std::is_integral_v<T>) return static_cast<T>(bits());
        else if constexpr (std::is_enum_v<T>) return static_cast<T>(static_cast<std::underlying_type_t<T>>(members()));
        else if constexpr (std::is_same_v<T, std::string_view>) return as_chars(slot->file->pooled(bits()));
        else if constexpr (std::is_same_v<T, Bytes> || std::is_same_v<T, Any>) return T(slot->file->pooled(bits()));
        else return T(*this);
    }

    template <class T, std::size_t... Part>
    T read_parts(std::index_sequence<Part...>) const {
        return T(Cell{&slot->parts[Part], position()}.template read<std::tuple_element_t<Part, T>>()...);
    }

    /// The number of an enum or of flags in the generated code.
    std::uint64_t members() const {
        const auto& values = slot->definition->values;
        if (slot->kind == Kind::Enum) return values[position()];
        std::uint64_t flags = 0, left = bits();
        for (std::size_t flag = 0; left != 0; left >>= 1, ++flag) flags |= (left & 1) * values[flag];
        return flags;
    }
};

/// One value of a struct. Fields are numbered as in the generated code.
class Record {
public:
    Record(const Definition* definition, std::size_t index) : definition_(definition), index_(index) {}
    Record(const Cell& cell) : Record(cell.slot->definition, cell.position()) {}

    template <class T>
    T field(std::size_t number, const Rows* link = nullptr, bool is_text = false) const {
        return Cell{definition_->fields[number], index_, link, is_text}.as<T>();
    }

    /// The field, with each key replaced by its row in a table.
    template <class T>
    T follow(std::size_t number, std::size_t table, Link link) const {
        return field<T>(number, &definition_->fields[number]->file->pack->tables[table], link == Link::Text);
    }

    bool is(const Record& other) const { return definition_ == other.definition_ && index_ == other.index_; }

private:
    const Definition* definition_;
    std::size_t index_;
};

/// One value of a union.
class Variant {
public:
    explicit Variant(const Cell& cell) : Variant(*cell.slot->definition, cell.bits()) {}

    /// As the variants are declared, or -1 for an unrecognized one.
    int position() const { return position_ == unrecognized_variant ? -1 : static_cast<int>(position_); }

    template <class T>
    std::optional<T> as(int wanted) const {
        return position() == wanted ? std::optional<T>(T(record_)) : std::nullopt;
    }

private:
    Variant(const Definition& of, std::uint64_t cell)
        : position_(of.values[static_cast<std::size_t>(cell % of.values.size())]),
          record_(of.structs[static_cast<std::size_t>(cell % of.values.size())],
                  static_cast<std::size_t>(cell / of.values.size())) {}

    std::uint64_t position_;
    Record record_;
};

}  // namespace game_data::runtime
