id: wire
name: Copper Wire
price: 18
volume: 1
recipe:
  - {item: copper_ore, count: 2}
