id: gallows
name: Gallows
star: orange
security: 0.0
gates: [flotsam, undertow]
planets:
  - name: Long Drop
    kind: gas
    moons:
      - {id: 4024, name: Knot, radius_km: 1310, look: {tint: "#5b4a66"}}
stations:
  - id: 6012
    name: No Questions
    orbits: Knot
    services: [market, repair, shipyard]
