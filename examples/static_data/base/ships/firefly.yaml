id: firefly
name: Firefly
extends: fighter
faction: concord
price: 8500
