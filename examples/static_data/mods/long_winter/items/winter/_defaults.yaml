# These fill in the mod's new items. They would override nothing that the base game has.
category: goods
volume: 3
tradable: true
drop_rate: 0.01
tags: [cargo, winter]
