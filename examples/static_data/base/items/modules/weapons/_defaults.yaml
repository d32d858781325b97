tags: [weapon]
fitting: {slot: turret, power: 10}
stats: {range_km: 8, reload_seconds: 2}
