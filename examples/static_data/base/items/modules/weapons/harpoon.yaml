id: harpoon
name: Harpoon
description: The Wreckers' way of asking you to stay.
price: 300
tags: [weapon, contraband]
drop_rate: 0.2
stats: {damage: 5, range_km: 3}
recipe:
  - {item: scrap, count: 15}
  - {item: wire, count: 6}
