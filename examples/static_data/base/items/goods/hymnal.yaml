id: hymnal
name: Blank Hymnal
description: Four hundred pages of rests.
price: 210
tags: [cargo, rare]
