# What each table's rows are. These declarations read the files, check the rows and write the game's code.

Faction:
  fields:
    name: {type: str, unique: true}
    capital: ref<systems>
    motto: str?
    rivals: list<ref<factions>>
    emblem: asset<art>

# Space

Star: {enum: [blue, white, yellow, orange, red, brown, pulsar]}
StarSystem:
  fields:
    name: {type: str, unique: true}
    region: str
    constellation: str
    faction: ref<factions>
    security: {type: float, min: 0, max: 1, doc: "At 0, nobody patrols it."}
    star: Star
    gates: list<ref<systems>>
    belts: {type: list<ref<items>>, doc: The ores that can be mined here.}
    planets: list<str>
    moons: list<ref<moons>>
    stations: list<ref<stations>>
  checks:
    - assert: all(any(back.name == name for back in there.gates) for there in gates)
      message: "{name} has a gate to a system with no gate back"
      level: warning
Service: {flags: [bounties, market, refinery, repair, shipyard]}
Station:
  fields:
    name: str
    orbits: str
    services: Service
    system: ref<systems>
    faction: ref<factions>
Sky: {fields: {nebula: str, stars: str}}
Moon:
  fields:
    name: str
    radius_km: {type: int32, min: 1}
    surface: str
    tint: {type: str, pattern: "#[0-9a-f]{6}"}
    craters: str
    system: ref<systems>
    planet: str
    sky: Sky
Jump:
  doc: What a pilot sees at a gate.
  fields: {name: str, security: float, border: bool}

# Things

Category: {enum: [ore, material, module, goods]}
Slot: {enum: [turret, hull, utility]}
Fitting: {fields: {slot: Slot, power: {type: int32, min: 0}}}
Mining: {fields: {seconds: int32, laser: int32}}
Ingredient:
  fields:
    item: ref<items>
    count: {type: int32, default: 1, min: 1}
Item:
  doc: Anything that fits in a hold.
  fields:
    id: {type: str, pattern: "[a-z0-9_]+"}
    name: str
    description: str?
    category: Category
    price: {type: int32, min: 1, doc: "In credits, before a station's markup."}
    volume: {type: float, min: 0}
    tradable: bool
    tags: list<str>
    fitting: Fitting?
    mining: Mining?
    stats: map<str, int32>
    recipe: list<Ingredient>
    cost:
      type: int32
      doc: The price of the raw goods that it takes to make.
      compute: sum(each.item.cost * each.count for each in recipe) if recipe else price
    drop_rate: {type: float, min: 0, max: 1, groups: [server]}
  checks:
    - (category == "module") == (fitting is not None)

Role: {enum: [starter, combat, trade, mining]}
ShipStats: {fields: {hull: int32, speed: int32, cargo: int32, power: int32}}
Ship:
  fields:
    id: str
    name: str
    role: Role
    faction: ref<factions>
    price: {type: int32, min: 0}
    stats: ShipStats
    slots: map<Slot, int32>
    loadout: {type: list<ref<items>>, level: warning}

# Trade

Offer:
  fields:
    station: ref<stations>
    item: ref<items>
    markup: float
    stock: int32
    price: {type: int32, compute: "round(item.price * markup)"}
  checks:
    - assert: '"market" in station.services'
      message: "{station.name} has no market, so nobody can buy this"
      level: warning
BestOffer: {fields: {station: ref<stations>, price: int32}}

# Missions

Stage: {enum: [live, test]}
Deliver: {fields: {item: ref<items>, count: int32}}
Visit: {fields: {system: ref<systems>}}
Goal: {union: {deliver: Deliver, visit: Visit}, tag: kind}
Mission:
  fields:
    id: int32
    title: text<text>
    station: {type: ref<stations>, doc: Where it is offered.}
    credits: {type: int32, min: 0}
    prizes: list<Ingredient>
    goals: {type: list<Goal>, min: 1}
    stage: {type: Stage, default: live, groups: [server]}
