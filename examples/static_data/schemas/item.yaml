# A row of the table "items": defaults and mods have been merged in.
type: object
required: [id, name, category, price, volume, tags]
additionalProperties: false
properties:
  id: {type: string, pattern: "^[a-z0-9_]+$"}
  name: {type: string}
  description: {type: string}
  category: {enum: [ore, material, module, goods]}
  price: {type: integer, minimum: 1}
  volume: {type: number, minimum: 0}
  tradable: {type: boolean}
  drop_rate: {type: number, minimum: 0, maximum: 1}
  tags: {type: array, items: {type: string}}
  mining: {type: object, additionalProperties: {type: integer}}
  stats: {type: object, additionalProperties: {type: number}}
  fitting:
    type: object
    properties:
      slot: {enum: [turret, hull, utility]}
      power: {type: integer, minimum: 0}
  recipe:
    type: array
    items:
      type: object
      required: [item, count]
      additionalProperties: false
      properties:
        item: {type: string}
        count: {type: integer, minimum: 1}
