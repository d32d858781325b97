id: mining_laser
name: Mining Laser
price: 260
tags: [industry]
stats: {laser: 1}
recipe:
  - {item: lens, count: 2}
  - {item: wire, count: 4}
