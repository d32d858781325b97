id: brine
name: Brine
star: white
gates: [undertow, matins]
planets:
  - name: Saltpan
    kind: ocean
    moons:
      - id: 4025
        name: Rime
        radius_km: 2040
        look: {surface: salt, tint: "#ffffff", craters: none}
belts: [water_ice, helium]
