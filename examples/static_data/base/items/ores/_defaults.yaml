category: ore
volume: 10
tags: [raw, mineable]
mining: {seconds: 20, laser: 1}
