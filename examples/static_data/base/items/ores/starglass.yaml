id: starglass
name: Starglass
description: >-
  Sand that stood too close to a pulsar. It ticks.
price: 480
volume: 2
tags: [raw, mineable, rare]
mining:
  seconds: 180
  laser: 3
