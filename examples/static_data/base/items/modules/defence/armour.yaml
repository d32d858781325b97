id: armour
name: Bolt-on Armour
price: 280
volume: 20
fitting: {power: 0}
stats: {hull: 150, speed: -10}
recipe:
  - {item: steel, count: 10}
