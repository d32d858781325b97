id: sword
name: Iron Sword
price: 120
damage: 10
recipe:
  - {item: iron, count: 2}
