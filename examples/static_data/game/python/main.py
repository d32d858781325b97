"""Prints a recipe and the missions from the client's pack: python main.py PACK [LANGUAGE]"""

import sys

from tables import Deliver, Goal, ItemsKey, Tables, Unrecognized, Visit


def describe(goal: Goal) -> str:
    match goal:
        case Deliver():
            return f"deliver {goal.count} x {goal.item_ref.name}"
        case Visit():
            return f"visit {goal.system_ref.name}"
        case Unrecognized():
            return "update the game to see this goal"


tables = Tables.open(sys.argv[1])
if len(sys.argv) > 2:
    tables.language = sys.argv[2]

railgun = tables.items[ItemsKey.RAILGUN]
print(f"{railgun.name}: {railgun.price} credits")
for ingredient in railgun.recipe:
    print(f"  {ingredient.count} x {ingredient.item_ref.name}")

for mission in tables.missions.values():
    print(f"{mission.title_text}, at {mission.station_ref.name}")
    for goal in mission.goals:
        print(f"  {describe(goal)}")

cheapest = tables.items.by_category_and_price(railgun.category)[0]
print(f"The cheapest of its kind: {cheapest.name}")
