id: mulled_ale
name: Mulled Ale
price: 55
recipe:
  - {item: ale, count: 2}
  - {item: candles, count: 1}
