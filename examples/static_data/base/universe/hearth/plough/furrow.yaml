id: furrow
name: Furrow
star: yellow
gates: [ember, barley, fallow]
planets:
  - name: Longacre
    kind: temperate
    moons:
      - {id: 4005, name: Harvest, radius_km: 1980}
      - {id: 4006, name: Gleaner, radius_km: 410}
stations:
  - {id: 6004, name: Longacre Granary, orbits: Longacre, services: [market]}
