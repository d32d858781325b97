id: psalm
name: Psalm
extends: fighter
faction: choir
price: 120000
stats: {speed: 240, power: 120}
slots: {turret: 1}
loadout: [tuning_fork, shield]
