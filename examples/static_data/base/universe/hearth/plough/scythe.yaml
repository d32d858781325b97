id: scythe
name: Scythe
star: blue
security: 0.6  # the back door to the Shoals
gates: [barley, flotsam]
planets:
  - name: Whetstone
    kind: barren
    moons:
      - {id: 4008, name: Spark, radius_km: 120, look: {surface: metal}}
stations:
  - id: 6005
    name: Border Watch
    orbits: Whetstone
    services: [repair, bounties]
