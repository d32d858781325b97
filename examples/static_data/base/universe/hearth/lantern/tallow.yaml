id: tallow
name: Tallow
star: white
gates: [ember, wick, mooring]
planets:
  - {name: Render, kind: lava}
  - {name: Chandlery, kind: temperate}
stations:
  - id: 6003
    name: Chandlers' Exchange
    orbits: Chandlery
    services: [market, refinery]
