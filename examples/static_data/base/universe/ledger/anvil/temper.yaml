id: temper
name: Temper
star: white
gates: [quench, slag]
planets:
  - {name: Crucible, kind: lava}
  - name: Hammer
    kind: lava
    moons:
      - {id: 4021, name: Tongs, radius_km: 670}
stations:
  - id: 6011
    name: Hammer Forge
    orbits: Hammer
    services: [shipyard, market]
