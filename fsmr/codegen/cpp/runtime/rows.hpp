#pragma once
#include "order.hpp"

namespace game_data::runtime {

/// A table's rows over all files, and the ways to find them.
class Rows {
public:
    const FileTable& newest() const { return *layers_.back(); }
    const Order& order() const { return order_; }
    const std::vector<std::string_view>& languages() const { return languages_; }

    KeyRange all() const { return {&order_, 0, order_.size()}; }
    /// Indexes are numbered as in the generated code.
    KeyRange index(std::size_t number) const { return {&indexes_[number], 0, indexes_[number].size()}; }

    void lay(FileTable& table) {
        if (layers_.empty()) {
            oldest_ = &table;
            order_ = Order(table.keys);
        } else {
            layers_.back()->above = &table;
            order_.merge(Order(table.removed), true);
            order_.merge(Order(table.keys));
        }
        layers_.push_back(&table);
        if (!table.values.file->is_overlay) languages_.clear();
        add_missing(languages_, table.languages);
        memo_ = Memo(order_.size(), spread());
    }

    /// Once all layers are laid.
    void merge_indexes() {
        indexes_.resize(oldest_->matched_indexes.size());
        if (indexes_.empty()) return;
        for (const FileTable* layer : layers_) {
            std::vector<bool> is_left(layer->keys.count);
            for (const Run& run : order_.runs()) {
                for (std::size_t row = run.start; run.keys == &layer->keys && row < run.end; ++row) is_left[row] = true;
            }
            for (std::size_t number = 0; number < indexes_.size(); ++number) {
                const Keys& entries = *layer->matched_indexes[number];
                Order left;
                for (std::size_t entry = 0; entry < entries.count; ++entry) {
                    if (is_left[entries.row_at(entry)]) left.append(entries, entry, entry + 1);
                }
                if (layer == oldest_) indexes_[number] = std::move(left);
                else indexes_[number].merge(left);
            }
        }
    }

    /// A string in this language, or else in the table's first. A count without a size is a fraction.
    FileRow translate(std::string_view language, const KeyPart& key, bool is_counted = false,
                      std::optional<std::uint64_t> size = {}) const {
        for (const std::string_view each : {language, languages_.empty() ? language : languages_[0]}) {
            const auto with = [&](std::string_view suffix) {
                Key whole;
                whole.add(each);
                whole.add(key.followed_by(suffix));
                return find(whole);
            };
            const Plural* const plural = size ? plural_of(each, *size) : nullptr;
            FileRow found = plural ? with(plural->suffix) : FileRow{};
            if (!found && is_counted) found = with(".other");
            if (found || (found = with(""))) return found;
        }
        return {};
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
        const auto& runs = order_.runs();
        if (runs.empty()) return {};
        const auto is_before = [&](const Run& each) { return key.compare(*each.keys, each.end - 1) > 0; };
        const Run& run = *std::partition_point(runs.begin(), runs.end() - 1, is_before);
        const Key::Place place = key.search(*run.keys, run.start, run.end);
        return place.is_found ? FileRow{run.keys->table, place.row} : FileRow{};
    }

private:
    const Plural* plural_of(std::string_view language, std::uint64_t size) const {
        for (auto layer = layers_.rbegin(); layer != layers_.rend(); ++layer) {
            for (const Plural& plural : (*layer)->plurals) {
                if (plural.language == language && plural.fits(size)) return &plural;
            }
        }
        return nullptr;
    }

    std::uint64_t spread() const {
        if (order_.size() == 0 || oldest_->keys.parts.size() != 1 || !oldest_->keys.parts[0].has_ids()) return UINT64_MAX;
        const Run &first = order_.runs().front(), &last = order_.runs().back();
        return last.keys->parts[0].cells[last.end - 1] - first.keys->parts[0].cells[first.start];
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

    std::vector<FileTable*> layers_;
    const FileTable* oldest_ = nullptr;
    std::vector<std::string_view> languages_;
    Order order_;
    std::vector<Order> indexes_;
    Memo memo_;  // its places count the rows of all layers, oldest first
};

}  // namespace game_data::runtime
