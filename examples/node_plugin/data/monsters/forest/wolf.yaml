name: Wolf
drops: {fang: 0.25, pelt: 0.5}
