# These reach only the mod's own new items. Above a patch, they would override the base game's values.
category: goods
volume: 3
tradable: true
drop_rate: 0.01
tags: [cargo, winter]
