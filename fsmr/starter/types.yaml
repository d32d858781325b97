# What each table's rows are. These declarations read the cells, check the rows and write the game's code.

Item:
  doc: Anything that fits in a bag.
  fields:
    id: str
    name: str
    price: {type: int32, min: 0}
    rarity: ref<rarities>        # a key of that table
    damage: int32?               # may be left out
    recipe: list<Ingredient>     # in a cell: iron:3, oak
    cost: {type: int32, compute: "sum(each.item.price * each.count for each in recipe)"}
    drop_rate: {type: float, min: 0, max: 1, groups: [server]}    # players do not get this
  checks:                        # what must be true of each item
    - damage is None or damage > 0

Ingredient:
  fields:
    item: ref<items>
    count: {type: int32, default: 1}

Rarity:
  fields:
    color: str
