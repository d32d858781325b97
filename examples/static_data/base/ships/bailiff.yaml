id: bailiff
name: Bailiff
extends: fighter
faction: guild
price: 31000
stats:
  hull: 650
  speed: 110
  power: 90
slots: {hull: 3}
loadout: [railgun, armour, armour]
