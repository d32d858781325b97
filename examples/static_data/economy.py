"""Mappers, a reducer and a finalizer for crafting and trade."""

import fsmr


def market(file):
    """What does a station charge? A new base price in an item's file reaches these rows too."""
    for index, offer in enumerate(file.data):
        item = file.lookup("items", offer["item"], None)
        station = file.lookup("stations", offer["station"], None)
        if item is None:
            raise fsmr.InputError(f"there is no item {offer['item']}", at=(index, "item"))
        if station is None:
            raise fsmr.InputError(f"there is no station {offer['station']}", at=(index, "station"))
        if "market" not in station["services"]:
            file.warn(f"{station['name']} has no market, so nobody can buy this", at=(index, "station"))
        price = round(item["price"] * offer["markup"])
        yield (offer["station"], offer["item"]), {"price": price, "stock": offer["stock"]}


def offers(row):
    station, item = row.key
    if row.value["stock"]:
        yield item, {"station": station, "price": row.value["price"]}


def cheapest(item, offers):
    return min(offers, key=lambda offer: offer["price"])


def write_price_list(tables, path):
    """A page for the players' wiki."""
    with open(path, "w", encoding="utf-8", newline="\n") as page:
        page.write("| item | best price | at |\n| --- | --- | --- |\n")
        for item, offer in tables["best_offers"].items():
            name, station = tables["items"][item]["name"], tables["stations"][offer["station"]]["name"]
            page.write(f"| {name} | {offer['price']} | {station} |\n")
