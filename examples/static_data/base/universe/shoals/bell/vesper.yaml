id: vesper
name: Vesper
star: white
gates: [matins, hush]
planets:
  - name: Cloister
    kind: temperate
    moons:
      - {id: 4027, name: Alto, radius_km: 1200}
      - {id: 4028, name: Tenor, radius_km: 1500}
      - {id: 4029, name: Bass, radius_km: 2400, look: {tint: "#27304a"}}
stations:
  - id: 6013
    name: The Nave
    orbits: Cloister
    services: [market, repair]
