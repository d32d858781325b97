import * as editor from "./editor.js";
import * as grid from "./grid.js";
import * as keys from "./keys.js";
import * as live from "./live.js";
import * as pages from "./pages.js";
import * as tips from "./tips.js";

for (const part of [pages, grid, keys, editor, tips, live]) part.start();
