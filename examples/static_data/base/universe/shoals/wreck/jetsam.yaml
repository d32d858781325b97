id: jetsam
name: Jetsam
star: red
gates: [flotsam, slag]
planets:
  - name: Overboard
    kind: ice
    moons:
      - {id: 4022, name: Crate, radius_km: 75}
      - {id: 4023, name: Barrel, radius_km: 82}
belts: [scrap]
