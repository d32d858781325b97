zone: Caves
