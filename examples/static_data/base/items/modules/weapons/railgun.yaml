id: railgun
name: Railgun
price: 1150
fitting: {power: 28}
stats:
  damage: 70
  range_km: 30  # 45 outranged the station guns
  reload_seconds: 7
recipe:
  - {item: steel, count: 12}
  - {item: wire, count: 20}
  - {item: circuit, count: 3}
