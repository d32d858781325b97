#pragma once
#include "keys.hpp"

namespace game_data::runtime {

/// One row of one file, or none.
struct FileRow {
    const FileTable* table = nullptr;
    std::size_t row = 0;

    explicit operator bool() const { return table != nullptr; }
};

/// Keys that follow each other both in one file and among those of all files.
struct Run {
    const Keys* keys = nullptr;
    std::size_t start = 0, end = 0;
    std::size_t position = 0;  // of its first, among all

    std::size_t at(std::size_t wanted) const { return start + (wanted - position); }
    FileRow row_at(std::size_t wanted) const { return {keys->table, keys->row_at(at(wanted))}; }
};

/// The sorted keys of a table or an index, over all files. Patches cut them into runs, so they cost only as much as
/// they change.
class Order {
public:
    Order() = default;
    explicit Order(const Keys& keys) { append(keys, 0, keys.count); }

    std::size_t size() const { return size_; }
    const std::vector<Run>& runs() const { return runs_; }  // none is empty

    const Run* run_at(std::size_t position) const {
        const auto is_reached = [=](const Run& run) { return run.position <= position; };
        return runs_.empty() ? nullptr : &*(std::partition_point(runs_.begin(), runs_.end(), is_reached) - 1);
    }

    void append(const Keys& keys, std::size_t start, std::size_t end) {
        if (start == end) return;
        if (!runs_.empty() && runs_.back().keys == &keys && runs_.back().end == start) runs_.back().end = end;
        else runs_.push_back({&keys, start, end, size_});
        size_ += end - start;
    }

    /// Takes out the keys of `other`, or puts those in their place.
    void merge(const Order& other, bool removes = false) {
        std::size_t next = 0;
        const auto take = [&] {
            const Run& run = *other.run_at(next);
            if (!removes) append(*run.keys, run.at(next), run.at(next) + 1);
            ++next;
        };
        size_ = 0;
        for (Run run : std::exchange(runs_, {})) {
            for (; next < other.size_ && run.start < run.end; take()) {
                const Run& source = *other.run_at(next);
                const Key key = Key::of_row(*source.keys, source.at(next));
                if (key.compare(*run.keys, run.end - 1) > 0) break;
                const Key::Place place = key.search(*run.keys, run.start, run.end);
                append(*run.keys, run.start, place.row);
                run.start = place.is_found ? place.row + 1 : place.row;
            }
            append(*run.keys, run.start, run.end);
        }
        while (next < other.size_) take();
    }

private:
    std::vector<Run> runs_;
    std::size_t size_ = 0;
};

/// The keys that start with some parts. If there are none, it is empty at the place where they would be.
struct KeyRange {
    const Order* order = nullptr;  // null once a part is one that no key can have, and that has no place
    std::size_t start = 0, end = 0, parts = 0;

    /// Those whose next parts are these.
    template <class... More>
    KeyRange with(const KeyPart& part, const More&... more) const {
        if (!order || part.is_nothing()) return {};
        const std::size_t first = bound(start, part, 1);
        return KeyRange{order, first, bound(first, part, 0), parts + 1}.with(more...);
    }
    KeyRange with() const { return *this; }

    KeyRange through(const KeyRange& last) const {
        return !order || last.end < start ? KeyRange{} : KeyRange{order, start, last.end, 0};
    }

    /// The row of a whole key.
    FileRow row() const { return start < end ? last_row() : FileRow{}; }
    /// The last in it or before it.
    FileRow last_row() const { return end > 0 ? order->run_at(end - 1)->row_at(end - 1) : FileRow{}; }

private:
    /// The first position from `low` on with which `part` compares below `limit`.
    std::size_t bound(std::size_t low, const KeyPart& part, int limit) const {
        for (std::size_t high = end; low < high;) {
            const std::size_t middle = low + (high - low) / 2;
            const Run& run = *order->run_at(middle);
            if (part.compare(KeyPart::at(run.keys->parts[parts], run.at(middle))) >= limit) low = middle + 1;
            else high = middle;
        }
        return low;
    }
};

}  // namespace game_data::runtime
