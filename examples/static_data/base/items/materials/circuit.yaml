id: circuit
name: Circuit Board
price: 95
volume: 0.5
drop_rate: 0.1
recipe:
  - {item: wire, count: 3}
  - {item: silica, count: 2}
  - {item: cobalt_ore, count: 1}
