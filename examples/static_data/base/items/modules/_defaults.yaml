category: module
volume: 5
drop_rate: 0.05
fitting: {slot: utility, power: 5}
