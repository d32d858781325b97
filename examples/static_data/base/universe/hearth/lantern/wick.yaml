# The tutorial's first jump ends here.
id: wick
name: Wick
star: orange
gates: [ember, tallow]
planets:
  - name: Stub
    kind: barren
    moons:
      - {id: 4004, name: Drip, radius_km: 340}
belts: [iron_ore, silica]
