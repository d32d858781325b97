"""A mapper, a reducer and a finalizer for trade."""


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
