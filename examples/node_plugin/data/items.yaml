fang: {name: Sharp Fang}
pelt: {name: Thick Pelt}
