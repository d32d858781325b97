id: steel
name: Steel Plate
price: 24
recipe:
  - {item: iron_ore, count: 4}
  - {item: carbon, count: 1}
