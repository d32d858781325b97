zone: Forest
