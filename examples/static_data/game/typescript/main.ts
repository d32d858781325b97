// Prints a recipe and the missions from the client's pack: node main.js PACK [LANGUAGE]

import { readFileSync } from "node:fs";

import { type Goal, Tables } from "../../dist/typescript/tables.js";

function describe(goal: Goal): string {
  switch (goal.kind) {
    case "deliver":
      return `deliver ${goal.count} x ${goal.itemRef.name}`;
    case "visit":
      return `visit ${goal.systemRef.name}`;
    case "unrecognized":
      return "update the game to see this goal";
  }
}

const [path, language] = process.argv.slice(2);
const tables = Tables.fromBytes(readFileSync(path));
if (language) tables.language = language;

const railgun = tables.items.get("railgun")!;
console.log(`${railgun.name}: ${railgun.price} credits`);
for (const ingredient of railgun.recipe) console.log(`  ${ingredient.count} x ${ingredient.itemRef.name}`);

for (const mission of tables.missions) {
  console.log(`${mission.titleText}, at ${mission.stationRef.name}`);
  for (const goal of mission.goals) console.log(`  ${describe(goal)}`);
}
