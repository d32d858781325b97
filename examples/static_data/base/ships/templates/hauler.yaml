id: hauler
extends: hull
abstract: true
role: trade
stats: {hull: 500, speed: 60, cargo: 900}
slots: {turret: 0, utility: 3}
loadout: [cargo_pod]
