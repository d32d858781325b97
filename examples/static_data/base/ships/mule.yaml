id: mule
name: Mule
extends: hauler
faction: guild
price: 12000
