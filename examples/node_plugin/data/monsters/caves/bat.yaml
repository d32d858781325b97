name: Bat
drops: {fang: 0.4, pelt: 0.05}
