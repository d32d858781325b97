-- Prints a recipe and the missions from the client's pack: lua main.lua PACK [LANGUAGE]

---@param goal GameData.Goal
local function describe(goal)
  if goal.kind == "deliver" then
    return ("deliver %d x %s"):format(goal.count, goal.item_ref.name)
  elseif goal.kind == "visit" then
    return "visit " .. goal.system_ref.name
  end
  return "update the game to see this goal"
end

local tables = require("tables").open(arg[1])
if arg[2] then tables.language = arg[2] end

local railgun = assert(tables.items:get("railgun"))
print(("%s: %d credits"):format(railgun.name, railgun.price))
for _, ingredient in ipairs(railgun.recipe) do
  print(("  %d x %s"):format(ingredient.count, ingredient.item_ref.name))
end

for mission in tables.missions:values() do
  print(("%s, at %s"):format(mission.title_text, mission.station_ref.name))
  for _, goal in ipairs(mission.goals) do print("  " .. describe(goal)) end
end
