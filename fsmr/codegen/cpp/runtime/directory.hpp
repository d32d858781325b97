#pragma once
#include "file.hpp"

namespace game_data::runtime {

/// Reads one block of a directory. After an error in the file, every piece is zero or empty.
class Cursor {
public:
    Cursor(File& file, Bytes content) : file_(file), rest_(content) {}

    void directory() {
        file_.strings = number();
        file_.starts = column(file_.strings + 1);
        file_.definitions.resize(count());
        for (Definition& each : file_.definitions) block().definition(each);
        for (std::size_t left = count(); left > 0 && is_good(); --left) file_.tables.push_back(block().table());
        for (FileTable& each : file_.tables) {
            each.keys.table = each.removed.table = &each;
            for (Keys& entries : each.indexes) entries.table = &each;
        }
    }

    Cursor block() { return {file_, take(number())}; }

private:
    static constexpr int deepest_slot = 100;
    static constexpr std::uint64_t cells_per_byte = 64;

    bool is_good() const { return file_.error.empty(); }

    Bytes take(std::size_t size) {
        if (size > rest_.size()) file_.damaged("its directory ends early");
        if (!is_good()) return {};
        const Bytes taken(rest_.data(), size);
        rest_ = {rest_.data() + size, rest_.size() - size};
        return taken;
    }

    std::size_t number(std::size_t limit = INT32_MAX) {
        std::uint64_t value = 0;
        for (int shift = 0; shift < 35; shift += 7) {
            const Bytes piece = take(1);
            if (piece.empty()) return 0;
            value |= std::uint64_t{piece[0] & 0x7Fu} << shift;
            if (value > limit) break;
            if (piece[0] < 0x80) return static_cast<std::size_t>(value);
        }
        file_.damaged("a number in its directory is too large");
        return 0;
    }

    /// The length of a list. Each item takes a byte at least.
    std::size_t count() { return number(rest_.size()); }

    std::string_view text() { return as_chars(take(number())); }

    /// Constant columns take no room, so without this limit a tiny file could claim endless rows.
    std::size_t counted(std::size_t cells) {
        file_.cells += cells;
        if (file_.cells > cells_per_byte * file_.bytes.size()) file_.damaged("it claims more values than it can hold");
        return cells;
    }

    Column column(std::size_t size) {
        Column found;
        found.width = number(64);
        const std::size_t offset = number();
        found.step = number();
        const Bytes base = take(8);
        if ((found.width > 32 && found.width != 64) ||
            offset + (counted(size) * found.width + 7) / 8 + 8 > file_.bytes.size())
            file_.damaged("a column does not fit in it");
        if (!is_good()) return {};
        found.bits = &file_.bytes[offset];
        found.base = load(base.data());
        found.mask = found.width == 64 ? UINT64_MAX : (std::uint64_t{1} << found.width) - 1;
        return found;
    }

    Definition* declared() {
        const std::size_t position = number();
        if (position < file_.definitions.size()) return &file_.definitions[position];
        file_.damaged("a value has a type that is not there");
        return nullptr;
    }

    Slot slot(std::size_t size, int depth) {
        if (depth > deepest_slot) file_.damaged("its types nest too deeply");
        Slot found;
        found.file = &file_;
        found.kind = static_cast<Kind>(number());
        if (found.kind < Kind::Boolean || found.kind > Kind::Union)
            return found;  // from a later writer, and never read
        found.is_optional = number(1) == 1;
        found.target = text();
        found.cells = column(found.has_items() ? size + 1 : size);
        if (found.is_optional) found.present = column(size);
        if (found.kind >= Kind::Enum) {
            found.definition = declared();
        } else if (found.kind >= Kind::List) {
            found.inner = number();
            found.parts = parts(found.inner, depth + 1);
            while (size >> found.index_bits > 0) ++found.index_bits;
            found.memo = Memo(found.inner);
        }
        return found;
    }

    std::vector<Slot> parts(std::size_t size, int depth) {
        std::vector<Slot> found;
        for (std::size_t left = count(); left > 0 && is_good(); --left) found.push_back(block().slot(size, depth));
        return found;
    }

    void definition(Definition& found) {
        found.kind = static_cast<Kind>(number());
        if (found.kind < Kind::Enum || found.kind > Kind::Union) return;  // from a later writer, and never read
        found.name = text();
        if (found.kind == Kind::Struct) found.records = counted(number());
        if (found.kind == Kind::Union) text();  // the tag's name
        for (std::size_t left = count(); left > 0 && is_good(); --left) {
            found.members.push_back(text());
            if (found.kind == Kind::Struct) found.places.push_back(block().slot(found.records, 1));
            if (found.kind == Kind::Union) found.structs.push_back(declared());
        }
        if (found.kind == Kind::Flags && found.members.size() > 64) file_.damaged("it has more than 64 flags");
    }

    Keys keys() {
        Keys found;
        found.count = number();
        found.parts = parts(found.count, 1);
        return found;
    }

    Keys index() {
        const std::string_view fields = text();
        Keys found = keys();
        found.is_index = true;
        found.fields = fields;
        found.rows = column(found.count);
        return found;
    }

    Plural plural() {
        Plural found{text(), text(), {}};  // braces evaluate from left to right
        for (std::size_t left = count(); left > 0 && is_good(); --left)
            found.tests.push_back({number(), number(), number(), number(1) == 1});
        return found;
    }

    FileTable table() {
        FileTable found;
        found.name = text();
        found.mode = static_cast<Mode>(number(2));
        if (found.mode == Mode::Dropped) return found;
        found.is_single = number(1) == 1;
        for (std::size_t left = count(); left > 0 && is_good(); --left) found.languages.push_back(text());
        found.total = number();
        found.keys = keys();
        found.values = block().slot(found.keys.count, 1);
        found.removed = keys();
        if (rest_.empty()) return found;
        for (std::size_t left = count(); left > 0 && is_good(); --left) found.indexes.push_back(block().index());
        for (std::size_t left = count(); left > 0 && is_good(); --left) found.plurals.push_back(plural());
        return found;
    }

    File& file_;
    Bytes rest_;
};

inline bool check_base(File& file, const File* previous) {
    const Bytes base = file.id(File::base_at);
    const auto base_is = [&](int each) { return std::count(base.begin(), base.end(), each) == File::id_size; };
    if (!previous) return base_is(0) || file.fail("is a patch or an overlay: give its pack first");
    const auto has_strings = [](const FileTable& table) { return !table.languages.empty(); };
    const bool has_only_strings = !file.tables.empty() && std::all_of(file.tables.begin(), file.tables.end(), has_strings);
    file.is_overlay = base_is(255) || (base_is(0) && has_only_strings);
    if (file.is_overlay) return true;
    if (base_is(0)) return file.fail("is a whole pack, not a patch or an overlay");
    if (previous->is_overlay) return file.fail("is a patch: give it before the overlay " + previous->name);
    return base == previous->id() || file.fail("is a patch for another base than " + previous->name);
}

/// Checks a file, and reads its directory. `previous` is the file that it is laid over.
inline bool parse(File& file, const File* previous) {
    const Bytes bytes = file.bytes;
    if (as_chars(bytes).substr(0, 8) != "FSMRPACK") return file.fail("is not a pack");
    if (bytes.size() < File::smallest_size) return file.damaged("it is cut short");
    if (const std::size_t version = file.header(File::version_at); version != 1)
        return file.fail("has version " + std::to_string(version) +
                         " of the pack format, and this code reads version 1");
    if (const std::size_t size = file.header(File::size_at); size != bytes.size() || size > INT32_MAX)
        return file.damaged("it has " + std::to_string(bytes.size()) + " bytes, and should have " +
                            std::to_string(size));
    if (file.header(File::checksum_at) != checksum_of({&bytes[File::directory_at], bytes.size() - File::directory_at}))
        return file.damaged("its checksum is wrong");

    const std::size_t directory = file.header(File::directory_at);
    if (directory >= bytes.size()) return file.damaged("its directory is not in it");
    Cursor(file, {&bytes[directory], bytes.size() - directory}).block().directory();
    if (!file.error.empty()) return false;
    std::uint64_t before = 0;
    for (std::size_t i = 0; i <= file.strings; ++i) {
        const std::uint64_t start = file.starts[i];
        if (start < before || start > bytes.size()) return file.damaged("a string does not fit in it");
        before = start;
    }
    return check_base(file, previous);
}

}  // namespace game_data::runtime
