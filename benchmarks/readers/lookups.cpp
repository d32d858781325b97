// Times the C++ reader for the suite `lookups`: PROGRAM PACK
#include <chrono>
#include <iostream>
#include <random>

#include "tables.hpp"

namespace {

template <class Key>
using Entries = std::vector<std::pair<Key, std::int32_t>>;  // each key with its number

template <class Key, class LookUp>
void show_nanoseconds(const Entries<Key>& every, LookUp look_up) {
    std::mt19937 random(1);
    std::vector<Key> keys;
    std::int64_t wanted = 0;
    while (keys.size() < 20000) {
        const auto& [key, number] = every[random() % every.size()];
        keys.push_back(key);
        wanted += number;
    }
    std::chrono::duration<double, std::nano> least = std::chrono::hours(1);
    for (int pass = 0; pass < 300; ++pass) {
        const auto start = std::chrono::steady_clock::now();
        std::int64_t total = 0;
        for (const Key& key : keys) total += look_up(key);
        least = std::min<decltype(least)>(least, std::chrono::steady_clock::now() - start);
        if (total != wanted) std::abort();
    }
    std::cout << least.count() / static_cast<double>(keys.size()) << '\n';
}

template <class Key, class Table>
void compare(const Table& table) {
    Entries<Key> every;
    for (const auto [key, row] : table.entries()) every.emplace_back(key, row.power());
    const std::unordered_map<Key, std::int32_t> plain(every.begin(), every.end());
    show_nanoseconds(every, [&](const Key& key) { return table.find(key)->power(); });
    show_nanoseconds(every, [&](const Key& key) { return plain.find(key)->second; });
}

}  // namespace

int main(int, char** argv) {
    const auto tables = *game_data::Tables::open(argv[1]);
    compare<std::int32_t>(tables.by_id());
    compare<std::string>(tables.by_text());
    Entries<std::pair<std::int32_t, std::string>> stats;
    for (const std::int32_t hero : tables.heroes().keys()) {
        for (int stat = 0; stat < 100; ++stat) stats.push_back({{hero, "stat_" + std::to_string(stat)}, hero + stat});
    }
    show_nanoseconds(stats, [&](const auto& key) { return *tables.heroes().find(key.first)->stats().find(key.second); });
}
