// Finds the monster that is likeliest to drop each item.

import { serve } from "./protocol.js";

await serve({
  async *map(file, { params, lookup, warn }) {
    for (const [id, chance] of Object.entries(file.data.drops)) {
      const item = await lookup("items", id);
      if (item === undefined) throw new Error(`there is no item ${id}`);
      if (chance < params.rarest) warn(`hardly anyone will see ${item.name} drop`);
      yield [id, { item: item.name, monster: file.data.name, zone: file.inherited.zone, chance }];
    }
  },

  async reduce(id, drops) {
    let best;
    for await (const drop of drops) {
      if (drop.chance > (best?.chance ?? 0)) best = drop;
    }
    return best;
  },
});
