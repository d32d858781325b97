# An item has these values unless it gives its own.
rarity: common
drop_rate: 0.05
