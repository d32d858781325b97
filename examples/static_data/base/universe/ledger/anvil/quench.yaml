id: quench
name: Quench
star: blue
gates: [tally, temper]
planets:
  - name: Trough
    kind: ocean
    moons:
      - {id: 4020, name: Hiss, radius_km: 1130}
belts: [water_ice]
