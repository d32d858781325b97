id: tuning_fork
name: Tuning Fork
description: |
  A gift of the Silent Choir.
  It makes no sound, and then the other ship falls apart.
price: 9000
tradable: false
tags: [weapon, rare]
drop_rate: 0.001
fitting: {power: 40}
stats: {damage: 150, reload_seconds: 12}
