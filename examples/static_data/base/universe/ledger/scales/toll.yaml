id: toll
name: Toll
star: orange
gates: [capstan, tally]
planets:
  - {name: Turnstile, kind: barren}
stations:
  - id: 6007
    name: Customs House
    orbits: Turnstile
    services: [bounties]
