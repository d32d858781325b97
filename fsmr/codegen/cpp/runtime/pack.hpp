#pragma once
#include "directory.hpp"
#include "inspector.hpp"
#include "matcher.hpp"

namespace game_data::runtime {

/// A pack with its patches and overlays. Once it is open, only its language changes.
struct Pack {
    std::vector<std::unique_ptr<File>> files;
    std::vector<Rows> tables;  // in the generated code's order
    std::vector<std::string_view> languages;
    std::atomic<std::size_t> chosen{0};

    std::string_view language() const { return languages.empty() ? std::string_view() : languages[chosen.load()]; }

    bool set_language(std::string_view name) {
        const auto found = std::find(languages.begin(), languages.end(), name);
        if (found != languages.end()) chosen = static_cast<std::size_t>(found - languages.begin());
        return found != languages.end();
    }

    std::string id() const {
        const auto last = std::find_if(files.rbegin(), files.rend(), [](const auto& file) { return !file->is_overlay; });
        std::string text;
        for (const std::uint8_t byte : (*last)->id())
            text += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
        return text;
    }
};

/// Gathers a pack, its patches and its overlays, and then opens them.
class Opener {
public:
    void add(const std::string& path) {
        auto content = read_file(path);
        add(content ? std::move(*content) : std::vector<std::uint8_t>());
        pack_->files.back()->name = path;
        if (!content) pack_->files.back()->fail("cannot be read");
    }

    void add(std::vector<std::uint8_t>&& content) {
        add(Bytes());
        File& file = *pack_->files.back();
        file.owned = std::move(content);
        file.bytes = file.owned;
    }

    void add(Bytes bytes) {
        auto file = std::make_unique<File>();
        file->pack = pack_.get();
        file->name = pack_->files.empty() ? "the data" : "patch " + std::to_string(pack_->files.size());
        file->bytes = bytes;
        pack_->files.push_back(std::move(file));
    }

    /// Null if `error` has a reason.
    std::unique_ptr<Pack> open(const Schema& schema) {
        if (read_directories() && lay_tables(schema) && inspect_rows()) return std::move(pack_);
        return nullptr;
    }

    std::string error() const {
        for (const auto& file : pack_->files) {
            if (!file->error.empty()) return file->error;
        }
        return {};
    }

private:
    bool read_directories() {
        const File* previous = nullptr;
        for (const auto& file : pack_->files) {
            if (!parse(*file, std::exchange(previous, file.get()))) return false;
            inspectors_.try_emplace(file.get(), *file);
            for (FileTable& table : file->tables) {
                auto& layers = layers_[table.name];
                if (table.mode == Mode::Dropped || (table.mode == Mode::Whole && !file->is_overlay)) layers.clear();
                else if (layers.empty() && !file->is_overlay)
                    return file->damaged("it changes the table " + in_quotes(table.name) + ", which is not there");
                if (table.mode != Mode::Dropped) layers.push_back(&table);
            }
        }
        return true;
    }

    bool lay_tables(const Schema& schema) {
        pack_->tables.resize(schema.tables.size());
        Matcher matcher(schema, pack_->tables);
        for (std::size_t i = 0; i < schema.tables.size(); ++i) {
            const ExpectedTable& expected = schema.tables[i];
            const auto& layers = layers_[expected.name];
            Rows& rows = pack_->tables[i];
            if (layers.empty()) return pack_->files.back()->mismatch("it lacks the table " + in_quotes(expected.name));
            for (FileTable* table : layers) {
                if (!matcher.match(*table, expected) || !inspect(table->keys) || !inspect(table->removed)) return false;
                for (const Keys& index : table->indexes) {
                    const auto& matched = table->matched_indexes;
                    if (std::count(matched.begin(), matched.end(), &index) > 0 && !inspect(index)) return false;
                }
                rows.lay(*table);
                const std::size_t count = rows.order().size();
                if ((!table->values.file->is_overlay && count != table->total) || (table->is_single && count != 1))
                    return table->values.file->damaged("the table " + in_quotes(table->name) +
                                                       " has a wrong number of rows");
            }
            rows.merge_indexes();
            add_missing(pack_->languages, rows.languages());
        }
        return true;
    }

    /// Only rows that the patches have left, since those that are gone may refer to others that are gone.
    bool inspect_rows() {
        for (const Rows& rows : pack_->tables) {
            for (const Run& run : rows.order().runs()) {
                if (!inspect(run.keys->table->values, run.start, run.end)) return false;
            }
        }
        return true;
    }

    bool inspect(const Keys& keys) {
        for (std::size_t entry = 0; keys.is_index && entry < keys.count; ++entry) {
            if (keys.rows[entry] >= keys.table->keys.count)
                return keys.table->values.file->damaged("a value points at nothing");
        }
        return std::all_of(keys.parts.begin(), keys.parts.end(),
                           [&](const Slot& part) { return inspect(part, 0, keys.count); });
    }

    bool inspect(const Slot& slot, std::size_t start, std::size_t end) {
        return inspectors_.find(slot.file)->second.inspect(slot, start, end);
    }

    std::unique_ptr<Pack> pack_ = std::make_unique<Pack>();
    std::unordered_map<std::string_view, std::vector<FileTable*>> layers_;  // of each table, oldest first
    std::unordered_map<const File*, Inspector> inspectors_;
};

}  // namespace game_data::runtime
