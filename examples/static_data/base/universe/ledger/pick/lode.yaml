id: lode
name: Lode
star: orange
gates: [tally, seam, tailings]
belts: [iron_ore, copper_ore, cobalt_ore]
planets:
  - name: Motherlode
    kind: barren
    moons:
      - {id: 4016, name: Nugget, radius_km: 480}
      - {id: 4017, name: Pyrite, radius_km: 455, look: {tint: "#c8b560"}}
stations:
  - {id: 6010, name: Pithead, orbits: Motherlode, services: [market, refinery]}
