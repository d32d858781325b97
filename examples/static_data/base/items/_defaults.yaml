# True of every item, unless a nearer file says otherwise.
volume: 1
tradable: true
drop_rate: 0
tags: []
