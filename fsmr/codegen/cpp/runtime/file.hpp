#pragma once
#include "memo.hpp"

namespace game_data::runtime {

/// The numbers are part of the format.
enum class Kind : std::uint32_t {
    Boolean = 1,
    Int32,
    Int,
    Int64,
    UInt64,
    Float32,
    Float,
    Str,
    Date,
    Binary,
    Any,
    List,
    Map,
    Tuple,
    Enum,
    Flags,
    Struct,
    Union,
};

/// What a file's table does to the same table in the files beneath it.
enum class Mode { Whole, Changes, Dropped };

struct Definition;
struct File;
struct FileTable;
struct Pack;
class Rows;

/// Numbers of 64 bits, each stored in as few bits as their range needs.
struct Column {
    const std::uint8_t* bits = nullptr;
    std::uint64_t width = 0, mask = 0, base = 0, step = 0;

    std::uint64_t operator[](std::size_t index) const {
        const std::uint64_t line = base + step * index, bit = index * width;
        return width == 0 ? line : line + ((load(bits + bit / 8) >> (bit % 8)) & mask);
    }
};

/// The values of one place, such as a field, or the items of that field's lists.
struct Slot {
    File* file = nullptr;
    Kind kind{};
    bool is_optional = false;
    std::string_view target;
    Column cells, present;
    std::size_t inner = 0;
    std::vector<Slot> parts;
    Definition* definition = nullptr;
    unsigned index_bits = 0;  // of a slot of maps: how many bits number them
    Memo memo;                // of their keys. Its places count the entries of all of them

    // The matcher fills these in for a reference that must have a row.
    const Rows* required = nullptr;
    bool is_text = false;

    bool has(std::size_t index) const { return !is_optional || present[index] != 0; }
    bool has_ids() const { return kind >= Kind::Int32 && kind <= Kind::Int64; }
    bool has_items() const { return kind == Kind::List || kind == Kind::Map; }
};

/// An enum, flags, struct or union, as a file has it.
struct Definition {
    Kind kind{};
    std::string_view name;
    std::vector<std::string_view> members;
    std::size_t records = 0;           // of a struct
    std::vector<Slot> places;          // of a struct
    std::vector<Definition*> structs;  // of a union

    // The matcher fills these in.
    bool is_matched = false;
    std::vector<const Slot*> fields;    // in the generated code's order
    std::vector<std::uint64_t> values;  // what each member or variant is in the generated code
    std::uint64_t unrecognized = 0;
};

/// The sorted keys of one file's rows, of the rows that it removes, or of an index's entries.
struct Keys {
    std::size_t count = 0;
    std::vector<Slot> parts;
    const FileTable* table = nullptr;
    bool is_index = false;
    std::string_view fields;  // of an index
    Column rows;              // of an index

    std::size_t row_at(std::size_t at) const { return is_index ? static_cast<std::size_t>(rows[at]) : at; }
};

/// A form of a language, such as `.few`, and the counts that take it.
struct Plural {
    struct Test {
        std::uint64_t modulus, low, high;
        bool is_within;
    };

    std::string_view language, suffix;
    std::vector<Test> tests;

    bool fits(std::uint64_t count) const {
        return std::all_of(tests.begin(), tests.end(), [=](const Test& test) {
            const std::uint64_t value = test.modulus == 0 ? count : count % test.modulus;
            return (test.low <= value && value <= test.high) == test.is_within;
        });
    }
};

/// What one file holds of a table.
struct FileTable {
    std::string_view name;
    Mode mode = Mode::Whole;
    bool is_single = false;
    std::vector<std::string_view> languages;
    std::size_t total = 0;
    Keys keys, removed;
    Slot values;
    std::vector<Keys> indexes;
    std::vector<Plural> plurals;

    // These are filled in while the pack is opened.
    std::vector<const Keys*> matched_indexes;  // in the generated code's order
    const FileTable* above = nullptr;          // the next file's changes to it
};

/// One pack, patch or overlay. Its parts point at each other, so it never moves.
struct File {
    static constexpr std::size_t version_at = 8, size_at = 12, checksum_at = 16, directory_at = 20;
    static constexpr std::size_t id_at = 24, base_at = 40, id_size = 16, smallest_size = 64;

    const Pack* pack = nullptr;
    std::string name, error;
    std::vector<std::uint8_t> owned;  // empty if the caller keeps the bytes
    Bytes bytes;
    bool is_overlay = false;
    std::size_t strings = 0;
    Column starts;
    std::vector<Definition> definitions;
    std::vector<FileTable> tables;
    std::uint64_t cells = 0;  // in all columns and records

    /// The first error stands. Returns false, for the caller to return.
    bool fail(const std::string& reason) {
        if (error.empty()) error = name + " " + reason;
        return false;
    }
    bool damaged(const std::string& reason) { return fail("is damaged: " + reason); }
    bool mismatch(const std::string& reason) {
        return fail("does not fit this code: " + reason + ". Export the code and the pack together");
    }

    std::size_t header(std::size_t at) const { return static_cast<std::uint32_t>(load(&bytes[at])); }
    Bytes id(std::size_t at = id_at) const { return {&bytes[at], id_size}; }

    Bytes pooled(std::uint64_t cell) const {
        const auto index = static_cast<std::size_t>(cell);
        const std::uint64_t start = starts[index];
        return {bytes.data() + start, static_cast<std::size_t>(starts[index + 1] - start)};
    }
};

}  // namespace game_data::runtime
