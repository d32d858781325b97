category: goods
volume: 2
tags: [cargo]
