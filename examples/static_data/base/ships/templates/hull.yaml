# Every ship descends from this one. Abstract records get no row in the table "ships".
id: hull
abstract: true
stats: {hull: 200, speed: 100, cargo: 50, power: 30}
slots: {turret: 1, hull: 1, utility: 1}
loadout: []
