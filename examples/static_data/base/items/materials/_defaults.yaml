category: material
volume: 4
tags: [refined]
