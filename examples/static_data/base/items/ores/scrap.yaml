id: scrap
name: Scrap
description: It used to be somebody's pride and joy.
price: 6
tags: [raw, salvage]
drop_rate: 0.8
