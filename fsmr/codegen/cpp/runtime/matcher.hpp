#pragma once
#include "rows.hpp"

namespace game_data::runtime {

/// Whether a reference must have a row, and how it is found.
enum class Link { Loose, Row, Text };

/// The type that the generated code expects in one place. The shapes of its parts follow it in its array.
struct Shape {
    constexpr Shape(std::string_view called, Kind is, bool may_be_null = false, std::string_view declared = {},
                    std::size_t count = 0, std::string_view tables = {}, Link follows = Link::Loose)
        : name(called),
          kind(is),
          is_optional(may_be_null),
          type(declared),
          parts(count),
          target(tables),
          link(follows) {}

    std::string_view name;  // of the field or variant
    Kind kind;
    bool is_optional;
    std::string_view type;
    std::size_t parts;
    std::string_view target;
    Link link;
};

struct Member {
    std::string_view name;
    std::int64_t value;
};

struct ExpectedType {
    std::string_view name;
    Span<Shape> shapes;    // a struct's fields, or a union's variants
    Span<Member> members;  // of an enum or flags
    std::int64_t unrecognized;
};

struct ExpectedIndex {
    std::string_view fields;
    Span<Shape> key;
};

struct ExpectedTable {
    std::string_view name;
    Span<Shape> shapes;  // the parts of its key, and then its row
    std::size_t key_size;
    bool is_single;
    Span<ExpectedIndex> indexes;
};

struct Schema {
    Span<ExpectedTable> tables;
    Span<ExpectedType> types;
};

/// Checks a file's types against the generated code's, by name, and ties the two together.
class Matcher {
public:
    /// `tables` has an item for each of the schema's.
    Matcher(const Schema& schema, const std::vector<Rows>& tables) {
        for (const ExpectedType& type : schema.types) types_[type.name] = &type;
        for (std::size_t i = 0; i < tables.size(); ++i) tables_[schema.tables[i].name] = &tables[i];
    }

    bool match(FileTable& table, const ExpectedTable& expected) {
        File& file = *table.values.file;
        const std::string place = "the table " + in_quotes(table.name);
        if (table.is_single != expected.is_single)
            return file.mismatch(place + (table.is_single ? " is single" : " is not single"));
        // The parts of a key have no parts of their own.
        const Span<Shape> key(expected.shapes.data(), expected.key_size);
        const Shape* row = key.end();
        if (!match(file, table.keys, key, place) || !match(file, table.removed, key, place)) return false;
        for (const ExpectedIndex& index : expected.indexes) {
            const std::string name = "the index on " + std::string(index.fields) + " of " + place;
            const auto is_it = [&](const Keys& each) { return each.fields == index.fields; };
            const auto found = std::find_if(table.indexes.begin(), table.indexes.end(), is_it);
            if (found == table.indexes.end()) return file.mismatch("it lacks " + name);
            if (!match(file, *found, index.key, name)) return false;
            table.matched_indexes.push_back(&*found);
        }
        return match(table.values, row, "a row of " + place);
    }

private:
    using Positions = std::unordered_map<std::string_view, std::size_t>;

    bool match(File& file, Keys& keys, Span<Shape> shapes, const std::string& place) {
        if (keys.parts.size() != shapes.size())
            return file.mismatch("the key of " + place + " has another number of parts");
        const Shape* next = shapes.begin();
        return std::all_of(keys.parts.begin(), keys.parts.end(),
                           [&](Slot& part) { return match(part, next, "the key of " + place); });
    }

    static std::string spelled(Kind kind, bool is_optional, std::string_view type, const std::string& parts,
                               std::string_view target) {
        constexpr const char* names[] = {"bool",  "int32", "int",  "int64", "uint64", "float32",
                                         "float", "str",   "date", "bytes", "any",    "list",
                                         "map",   "tuple", "enum", "flags", "struct", "union"};
        const std::size_t position = static_cast<std::size_t>(kind) - 1;
        std::string text = position < std::size(names) ? names[position] : "a newer kind of value";
        if (!type.empty()) text.append(" ").append(type);
        if (!parts.empty()) text += "<" + parts + ">";
        if (is_optional) text += '?';
        return target.empty() ? text : text + " (a key of " + std::string(target) + ")";
    }

    static std::string spelled(const Slot& slot) {
        std::string parts;
        for (const Slot& part : slot.parts) parts.append(parts.empty() ? "" : ", ").append(spelled(part));
        return spelled(slot.kind, slot.is_optional, slot.definition ? slot.definition->name : "", parts, slot.target);
    }

    static std::string spelled(const Shape*& next) {
        const Shape& shape = *next++;
        std::string parts;
        for (std::size_t i = 0; i < shape.parts; ++i) parts.append(i == 0 ? "" : ", ").append(spelled(next));
        return spelled(shape.kind, shape.is_optional, shape.type, parts, shape.target);
    }

    /// Moves `next` past the shape and its parts.
    bool match(Slot& slot, const Shape*& next, const std::string& place) {
        const Shape* shape = next;
        return fits(slot, next) ||
               slot.file->mismatch(place + " is " + spelled(slot) + ", where the code has " + spelled(shape));
    }

    bool fits(Slot& slot, const Shape*& next) {
        const Shape& shape = *next++;
        if (slot.kind != shape.kind || slot.is_optional != shape.is_optional || slot.parts.size() != shape.parts)
            return false;
        // A plain key becomes a reference when its table starts to ship.
        if (!shape.target.empty() && slot.target != shape.target) return false;
        if (shape.link != Link::Loose) slot.required = tables_[shape.target];
        slot.is_text = shape.link == Link::Text;
        for (Slot& part : slot.parts) {
            if (!fits(part, next)) return false;
        }
        return !slot.definition || fits(*slot.file, *slot.definition, shape);
    }

    bool fits(File& file, Definition& definition, const Shape& shape) {
        if (definition.kind != shape.kind) return file.damaged("a value has another kind than its type");
        if (definition.name != shape.type) return false;
        if (std::exchange(definition.is_matched, true)) return true;  // types can be recursive

        const ExpectedType& type = *types_[shape.type];
        Positions positions;
        for (std::size_t i = 0; i < definition.members.size(); ++i) positions[definition.members[i]] = i;
        if (definition.kind == Kind::Struct) return match_fields(file, definition, type, positions);
        definition.unrecognized = static_cast<std::uint64_t>(type.unrecognized);
        definition.values.assign(definition.members.size(), definition.unrecognized);
        for (const Member& member : type.members) {
            if (positions.count(member.name))
                definition.values[positions[member.name]] = static_cast<std::uint64_t>(member.value);
        }
        return match_variants(file, definition, type, positions);
    }

    bool match_fields(File& file, Definition& definition, const ExpectedType& type, Positions& positions) {
        for (const Shape* next = type.shapes.begin(); next != type.shapes.end();) {
            const std::string place = std::string(type.name).append(".").append(next->name);
            if (!positions.count(next->name)) return file.mismatch("it lacks the field " + place);
            Slot& slot = definition.places[positions[next->name]];
            definition.fields.push_back(&slot);
            if (!match(slot, next, place)) return false;
        }
        return true;
    }

    bool match_variants(File& file, Definition& definition, const ExpectedType& type, Positions& positions) {
        for (std::size_t i = 0; i < type.shapes.size(); ++i) {
            const Shape& shape = type.shapes[i];
            if (!positions.count(shape.name)) continue;
            definition.values[positions[shape.name]] = i;
            Definition& variant = *definition.structs[positions[shape.name]];
            if (fits(file, variant, shape)) continue;
            return file.mismatch("the variant " + std::string(type.name) + "." + std::string(shape.name) + " is " +
                                 std::string(variant.name) + ", where the code has " + std::string(shape.type));
        }
        return true;
    }

    std::unordered_map<std::string_view, const ExpectedType*> types_;
    std::unordered_map<std::string_view, const Rows*> tables_;
};

}  // namespace game_data::runtime
