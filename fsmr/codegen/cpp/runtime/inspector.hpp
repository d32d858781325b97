#pragma once
#include "rows.hpp"

namespace game_data::runtime {

constexpr std::uint64_t unrecognized_variant = UINT64_MAX;

/// Checks all values of one file that can be read, so that reading them later cannot fail.
class Inspector {
public:
    explicit Inspector(File& file) : file_(file), budget_(file.cells), is_well_formed_(file.strings) {}

    /// These values, and all that are inside them.
    bool inspect(const Slot& slot, std::size_t start, std::size_t end) {
        waiting_.push_back({&slot, start, end});
        while (!waiting_.empty()) {
            const Range range = waiting_.back();
            waiting_.pop_back();
            if (!inspect(range)) return false;
        }
        return true;
    }

private:
    struct Range {
        const Slot* slot;
        std::size_t start, end;
    };

    /// Records or items that follow each other, and wait to be inspected together.
    struct Inside {
        const Definition* records_of = nullptr;
        std::uint64_t start = 0, end = 0;
    };

    bool inspect(const Range& range) {
        const Slot& slot = *range.slot;
        // Each value is reached once at most, so only a cycle or a shared record can use up the budget.
        if (range.end - range.start > budget_) return file_.damaged("a value is inside itself");
        budget_ -= range.end - range.start;
        if (slot.kind <= Kind::Float && !slot.required) return true;

        Inside inside;
        for (std::size_t i = range.start; i < range.end; ++i) {
            if (!slot.has(i)) continue;
            const std::uint64_t cell = slot.cells[i];
            if (!is_valid(slot, i, cell, inside)) return file_.damaged("a value points at nothing");
            if (slot.required && !has_row(slot, i, cell)) return false;
        }
        put_off(slot, inside);
        return true;
    }

    /// Many references name the same few rows, so the latest are remembered.
    bool has_row(const Slot& slot, std::size_t index, std::uint64_t cell) {
        constexpr std::size_t remembered = 4096;
        if (followed_.empty()) followed_.resize(remembered);
        const std::pair reference(&slot, cell);
        if (std::exchange(followed_[static_cast<std::size_t>(cell % remembered)], reference) == reference) return true;
        Key key;
        // The other languages fall back on the first.
        if (slot.is_text && !slot.required->languages().empty()) key.add(slot.required->languages()[0]);
        key.add_parts(slot, index);
        if (slot.required->search(key)) return true;
        return file_.fail("refers to the row " + key.spelled() + ", which the table " +
                          in_quotes(slot.required->newest().name) + " lacks");
    }

    bool is_valid(const Slot& slot, std::size_t index, std::uint64_t cell, Inside& inside) {
        if (slot.kind <= Kind::Float) return true;
        if (slot.kind <= Kind::Any) return cell < file_.strings && (slot.kind != Kind::Any || is_valid_any(cell));
        if (slot.has_items()) {
            const std::uint64_t end = slot.cells[index + 1];
            return cell <= end && end <= slot.inner && add(slot, inside, {nullptr, cell, end});
        }
        if (slot.kind == Kind::Tuple) {
            // At once, since the reference is followed next. Its parts have nothing inside them.
            const auto at = static_cast<std::size_t>(cell);
            const auto is_valid_part = [&](const Slot& part) { return is_valid(part, at, part.cells[at], inside); };
            return cell < slot.inner && std::all_of(slot.parts.begin(), slot.parts.end(), is_valid_part);
        }
        const Definition& definition = *slot.definition;
        const std::size_t members = definition.members.size();
        if (slot.kind == Kind::Enum) return cell < members;
        if (slot.kind == Kind::Flags) return are_valid_flags(definition, cell);
        if (slot.kind == Kind::Struct)
            return cell < definition.records && add(slot, inside, {&definition, cell, cell + 1});
        if (members == 0) return false;
        const auto position = static_cast<std::size_t>(cell % members);
        const Definition* const variant = definition.structs[position];
        const std::uint64_t record = cell / members;
        return definition.values[position] == unrecognized_variant ||
               (record < variant->records && add(slot, inside, {variant, record, record + 1}));
    }

    bool is_valid_any(std::uint64_t cell) {
        auto is_known = is_well_formed_[static_cast<std::size_t>(cell)];
        is_known = is_known || Any::is_well_formed(file_.pooled(cell));
        return is_known || file_.damaged("an untyped value is malformed");
    }

    bool are_valid_flags(const Definition& definition, std::uint64_t bits) {
        for (std::size_t position = 0; bits != 0; bits >>= 1, ++position) {
            if (position == definition.members.size()) return false;
            if ((bits & 1) &&
                definition.values[position] == 0)  // all 64 bits are taken, so none is left for `unrecognized`
                return file_.mismatch(std::string(definition.name) + " has a new flag " +
                                      in_quotes(definition.members[position]));
        }
        return true;
    }

    bool add(const Slot& slot, Inside& inside, const Inside& more) {
        if (more.records_of == inside.records_of && more.start == inside.end) inside.end = more.end;
        else put_off(slot, std::exchange(inside, more));
        return true;
    }

    void put_off(const Slot& slot, const Inside& inside) {
        const auto start = static_cast<std::size_t>(inside.start), end = static_cast<std::size_t>(inside.end);
        if (start == end) return;
        if (inside.records_of)
            for (const Slot* field : inside.records_of->fields) waiting_.push_back({field, start, end});
        else
            for (const Slot& part : slot.parts) waiting_.push_back({&part, start, end});
    }

    File& file_;
    std::uint64_t budget_;
    std::vector<bool> is_well_formed_;  // for each string, as many `any` values can share one
    std::vector<Range> waiting_;
    std::vector<std::pair<const Slot*, std::uint64_t>> followed_;
};

}  // namespace game_data::runtime
