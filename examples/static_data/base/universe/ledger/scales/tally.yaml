id: tally
name: Tally
star: white
security: 0.9
gates: [toll, ounce, lode, quench]
planets:
  - name: Counting House
    kind: temperate
    moons:
      - id: 4013
        name: Sovereign
        radius_km: 1400
        look: {tint: "#d4af37", craters: none}  # polished, at some expense
      - {id: 4014, name: Farthing, radius_km: 210}
stations:
  - id: 6008
    name: The Assay Office
    orbits: Counting House
    services: [market, refinery, repair]
  - id: 6009
    name: Guild Vaults
    orbits: Sovereign
    services: []
