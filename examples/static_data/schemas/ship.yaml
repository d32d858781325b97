# A row of the table "ships": a ship may get any of these from an ancestor.
type: object
required: [name, role, faction, price, stats, slots, loadout]
properties:
  role: {enum: [starter, combat, trade, mining]}
  price: {type: integer, minimum: 0}
  stats:
    type: object
    propertyNames: {enum: [hull, speed, cargo, power]}
    additionalProperties: {type: integer, minimum: 0}
