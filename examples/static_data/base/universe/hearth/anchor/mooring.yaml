id: mooring
name: Mooring
star: white
gates: [tallow, fathom, capstan]
planets:
  - name: Slipway
    kind: ocean
    moons:
      - {id: 4009, name: Buoy, radius_km: 530}
stations:
  - id: 6006
    name: Slipway Yards
    orbits: Buoy
    services: [shipyard, repair, market]
