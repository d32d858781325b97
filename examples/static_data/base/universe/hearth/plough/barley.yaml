id: barley
name: Barley
star: orange
gates: [furrow, scythe]
planets:
  - name: Malt
    kind: ocean
    moons:
      - id: 4007
        name: Froth
        radius_km: 760
        look: {surface: ice, tint: "#f4ecd8"}
