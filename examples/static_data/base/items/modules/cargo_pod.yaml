id: cargo_pod
name: Cargo Pod
price: 170
tags: [industry]
fitting: {power: 0}
stats: {cargo: 200}
recipe:
  - {item: steel, count: 6}
