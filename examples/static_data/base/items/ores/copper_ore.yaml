id: copper_ore
name: Copper Ore
price: 7
mining: {seconds: 25}
