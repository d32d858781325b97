id: ember
name: Ember
star: yellow
gates: [wick, tallow, furrow]
planets:
  - name: Cinder
    kind: lava
  - name: Home
    kind: temperate
    moons:
      - {id: 4001, name: Nightlight, radius_km: 1620}
      - id: 4002
        name: Pebble
        radius_km: 90
        look: {craters: many}
  - name: Bellows
    kind: gas
    moons:
      - {id: 4003, name: Soot, radius_km: 2210, look: {tint: "#3b3735"}}
stations:
  - id: 6001
    name: Concord High Dock
    orbits: Home
    services: [market, repair, shipyard]
  - id: 6002
    name: Flight School
    orbits: Nightlight
    services: [repair]
