# A star system's file, as it is written.
type: object
required: [id, name, star, gates]
additionalProperties: false
properties:
  id: {type: string, pattern: "^[a-z_]+$"}
  name: {type: string}
  star: {enum: [blue, white, yellow, orange, red, brown, pulsar]}
  faction: {type: string}
  security: {type: number, minimum: 0, maximum: 1}
  gates: {type: array, items: {type: string}, uniqueItems: true}
  belts: {type: array, items: {type: string}}
  planets: {type: array, items: {$ref: "#/$defs/planet"}}
  stations: {type: array, items: {$ref: "#/$defs/station"}}
$defs:
  planet:
    type: object
    required: [name, kind]
    additionalProperties: false
    properties:
      name: {type: string}
      kind: {enum: [barren, gas, ice, lava, ocean, temperate]}
      moons: {type: array, items: {$ref: "#/$defs/moon"}}
  moon:
    type: object
    required: [id, name, radius_km]
    additionalProperties: false
    properties:
      id: {type: integer}
      name: {type: string}
      radius_km: {type: number, exclusiveMinimum: 0}
      look: {type: object, propertyNames: {enum: [surface, tint, craters]}}
  station:
    type: object
    required: [id, name, orbits, services]
    additionalProperties: false
    properties:
      id: {type: integer}
      name: {type: string}
      orbits: {type: string}
      services: {type: array, items: {enum: [bounties, market, refinery, repair, shipyard]}}
