id: cobalt_ore
name: Cobalt Ore
price: 22
mining: {seconds: 45, laser: 2}
