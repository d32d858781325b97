id: matins
name: Matins
star: blue
gates: [brine, vesper]
planets:
  - name: First Light
    kind: ice
    moons:
      - {id: 4026, name: Clapper, radius_km: 300}
