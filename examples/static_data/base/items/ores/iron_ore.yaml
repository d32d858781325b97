id: iron_ore
name: Iron Ore
price: 4
