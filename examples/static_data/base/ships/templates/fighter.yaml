id: fighter
extends: hull
abstract: true
role: combat
stats: {speed: 180, cargo: 10, power: 60}
slots: {turret: 2}
loadout: [pulse_laser]
