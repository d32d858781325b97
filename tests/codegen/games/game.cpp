// Uses the reader as a game would. test_cpp.py has what it must print.
#include <iostream>
#include "tables.hpp"

using namespace my_game::data;

template <class... Values>
void show(const Values&... values) {
    const char* gap = "";
    ((std::cout << std::exchange(gap, " ") << values), ...) << '\n';
}

static std::size_t allocations = 0;

void* operator new(std::size_t size) { return ++allocations, std::malloc(size); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

static double read_much(const Tables& tables) {
    const auto items = tables.items();
    std::size_t sizes = tables.prices().with_prefix("ash").size() + tables.prices().between({"a", 0}, {"b", 0}).size();
    sizes += tables.strings().translate("coins", 22)->size() + tables.strings().translate(StringsKey::axe, 2)->size();
    double sum = items.by_look("chain", "icons/bow.png", Rarity::rare)[0].id() + items.floor(99)->id();
    for (const Item item : items.by_rarity(ByRarityKey::best)) sum += items.find(item.id())->id();
    for (const Item item : items) {
        sizes += item.name_text().size();
        for (const auto part : item.parts().keys()) sum += double(*item.parts().find(part)) * part;
    }
    return sum + static_cast<double>(sizes);
}

int main(int, char** argv) {
    auto opened = Tables::open(argv[1], {argv[2]});
    const Item bow = *opened->items().find(7);
    Tables tables = *std::move(opened);
    show(tables.pack_id());
    show(bow.id(), name_of(bow.rarity()), has(bow.elements(), Element::fire | Element::ice), *bow.icon(),
         bow.blob().size());
    show(**tables.prices().find("ash", 7), tables.prices().contains(std::string("ash"), 9));
    for (const Item item : tables.items()) std::cout << item.id();
    for (const auto [key, price] : tables.prices().entries())
        std::cout << (std::get<1>(key) < 0 && !price ? " none" : "");
    show("", tables.items().size(), *tables.items().keys().begin());
    show(tables.rules().amount(), *bow.price_ref(), *bow.parts().find(8),
         tables.links().find(1)->one_ref() == tables.items().find(8));
    show(bow.effect()->kind() == Effect::Kind::chain, bow.effect()->as_chain()->note(),
         bow.effect()->as_heal().has_value());
    show(*bow.extra()["a"][1].as_float(), bow.extra()["a"].size(), bow.extra()["b"][0].is_null(),
         *tables.loose().find("7", 1)->as_text());
    show(tables.by_rarity().contains(Rarity::unrecognized), tables.loose().contains(7), *(*bow.grid())[0][0]);
    show(bow.name(), bow.name_text(), tables.set_language("fr"));
    tables.set_language("de");
    show(bow.name_text(), tables.available_languages().size());

    const auto bytes = *runtime::read_file(argv[1]), patch = *runtime::read_file(argv[2]);
    show(Tables::from_bytes(bytes)->rules().amount(), Tables::from_bytes(bytes, {patch})->rules().amount());
    show(Tables::from_bytes(bytes.data(), bytes.size())->rules().amount(),
         Tables::from_view(bytes, {patch})->rules().amount());
    show(Tables::from_bytes(nullptr, 0).error());
    show(Tables::open("missing.pack").error());
    show(Tables::open(".").error());

    Tables modded = *Tables::open(argv[1], {argv[2], argv[3], argv[4]});
    const auto items = modded.items();
    const auto strings = modded.strings();
    modded.set_language("pl");
    show(modded.pack_id() == tables.pack_id(), items.by_rarity(Rarity::rare).size(), items.by_rarity(Rarity::rare)[1].id(),
         items.find(ItemsKey::a_b_c)->id(), items.between(8, 20).size(), items.floor(99)->id(),
         items.floor(-5).has_value(), items.by_rarity(Rarity::unrecognized).size());
    show(*strings.translate("coins", 1u), *strings.translate("coins", -22), *strings.translate("coins", 5.0),
         *strings.translate("coins", 1.5f), *strings.translate(StringsKey::axe), strings.translate("quit").has_value());
    const double cold = read_much(modded);
    allocations = 0;
    const double warm = read_much(modded);
    const std::size_t made = allocations;
    show(warm == cold, made);
}
