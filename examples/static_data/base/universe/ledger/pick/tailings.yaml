id: tailings
name: Tailings
star: brown
gates: [lode]
planets:
  - name: Heap
    kind: barren
    moons:
      - {id: 4019, name: Spoil, radius_km: 150, look: {surface: rubble}}
