- &shield
  id: shield
  name: Deflector Shield
  price: 640
  fitting: {power: 15}
  stats: {shield: 100}
  recipe:
    - {item: circuit, count: 4}
    - {item: wire, count: 8}

# The same shield with the safety catch filed off.
- <<: *shield
  id: hot_shield
  name: Overdriven Shield
  fitting: {power: 30}
  stats: {shield: 170}
  tags: [defence, contraband]
