// Prints a recipe and the missions from the client's pack: game PACK [LANGUAGE]
#include <iostream>

#include "tables.hpp"

using game_data::Goal;
using game_data::ItemsKey;
using game_data::Tables;

static void describe(Goal goal) {
    switch (goal.kind()) {
        case Goal::Kind::deliver:
            std::cout << "  deliver " << goal.as_deliver()->count() << " x " << goal.as_deliver()->item_ref().name() << '\n';
            break;
        case Goal::Kind::visit:
            std::cout << "  visit " << goal.as_visit()->system_ref().name() << '\n';
            break;
        case Goal::Kind::unrecognized:
            std::cout << "  update the game to see this goal\n";
            break;
    }
}

int main(int argc, char** argv) {
    auto tables = Tables::open(argc > 1 ? argv[1] : "dist/client.pack");
    if (!tables) {
        std::cerr << tables.error() << '\n';
        return 1;
    }
    if (argc > 2 && !tables->set_language(argv[2])) {
        std::cerr << "the pack has no language " << argv[2] << '\n';
        return 1;
    }

    const auto railgun = tables->items().find(ItemsKey::railgun);
    if (!railgun) return 1;
    std::cout << railgun->name() << ": " << railgun->price() << " credits\n";
    for (const auto ingredient : railgun->recipe())
        std::cout << "  " << ingredient.count() << " x " << ingredient.item_ref().name() << '\n';

    for (const auto mission : tables->missions()) {
        std::cout << mission.title_text() << ", at " << mission.station_ref().name() << '\n';
        for (const Goal goal : mission.goals()) describe(goal);
    }

    const auto cheapest = tables->items().by_category_and_price(railgun->category())[0];
    std::cout << "The cheapest of its kind: " << cheapest.name() << '\n';
}
