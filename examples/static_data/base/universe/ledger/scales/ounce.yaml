id: ounce
name: Ounce
star: red
gates: [tally]
planets:
  - name: Grain
    kind: barren
    moons:
      - {id: 4015, name: Scruple, radius_km: 35}
belts: [copper_ore, silica]
