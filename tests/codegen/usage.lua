-- The Lua reader, as a program uses it: lua usage.lua PACK PATCH WITH_BAD_ICON

local game = require("tables")

local function same(actual, expected)
  if actual ~= expected then error(("expected %s, and got %s"):format(tostring(expected), tostring(actual)), 2) end
end

local function fails(words, action)
  local is_done, message = pcall(action)
  if is_done or not message:find(words, 1, true) then error(("expected %q, and got %s"):format(words, tostring(message)), 2) end
end

local function bytes_of(path)
  return assert(io.open(path, "rb")):read("*a")
end

local tables = game.from_bytes(bytes_of(arg[1]), bytes_of(arg[2]))
same(tables.rules.amount, 1)
same(#tables.items, 3)
same(tables.prices:get("ash", 7), 30)
same(tables.prices:get("ash", -4), nil)
same(tables.prices:has("ash", -4), true)
same(tables.loose:get("7", 1), "longer")
same(game.type(tables.loose:get(game.bytes("7"))), "extension")
for _ = 1, 2 do
  for _, key in ipairs({ 1.5, 0 / 0, math.huge, "7", true, {} }) do
    same(tables.items:get(key) or tables.links:get(key) or tables.prices:get("ash", key), nil)
  end
  same(tables.items:get(nil) or tables.prices:get("ash") or tables.prices:get(nil, 7), nil)
end
for _, each in ipairs({ tables.prices, tables.loose, tables.items }) do
  for key, row in each:entries() do
    same(game.type(each:get(key)) .. tostring(each:has(key)), game.type(row) .. "true")
  end
end
local pair = { "ash", 7 }
same(tables.prices:get(pair) + tables.prices:floor(pair), 60)
pair[2] = 8
same(tables.prices:get(pair), nil)
for key = 100, 5000 do same(tables.items:get(key), nil) end

local bow = assert(tables.items:get(7))
same(tables.items:get(7.0), bow)
same(game.name_of(game.Rarity, bow.rarity), "RARE")
same(game.has(bow.elements, game.Element.FIRE + game.Element.ICE), true)
same(game.has(tables.items:get(8).elements, game.Element.FIRE + game.Element.ICE), false)
same(bow.grid[1][2], game.null)
same(bow.parts[-4], 2)
same(bow.misspelt, nil)
same(bow.name_text, "Bow")
tables.language = "de"
same(bow.name_text, "Bögen")
same(tostring(tables.items:get(8).effect), 'Heal{kind = "heal", amount = -3}')
same(tostring(bow):match("grid = .*, price"):gsub("%.0", ""), "grid = {{1, null}, {}, {-1}}, parts = {[8] = 0.5, [-4] = 2}, price")

same(tables.items:floor(7.5), bow)
same(#tables.items:between(-math.huge, 7.5), 2)
same(tables.items:floor("8"), nil)
same(tables.loose:floor(7.5), 1)
same(tables.items:by_look("chain")[1], bow)
fails("by_look does not search by nil", function() return tables.items:by_look("chain", nil) end)
fails("by_look does not search by nil", function() return tables.items:by_look() end)
fails("StringsKey has no AEX", function() return game.StringsKey.AEX end)
fails("Rarity has no RAER", function() return game.Rarity.RAER end)
same(tables.strings:translate(game.StringsKey.AXE), "Axt")

fails("read-only", function() bow.id = 1 end)
fails("read-only", function() tables.rules = 1 end)
fails("colon", function() return tables.items.get(7) end)
fails("colon", function() return tables.items.by_rarity(game.Rarity.RARE) end)
fails('"items" has no method "7": find a row with :get', function() return tables.items[7] end)
fails('"items" has no method "by_rarty"', function() return tables.items:by_rarty(game.Rarity.RARE) end)
fails('no string "pike"', function() return tables.strings:translate("pike") end)
fails("the pack must be a string", function() return game.from_bytes(nil) end)
fails("cannot open", function() return game.open(arg[1] .. ".absent") end)

-- No int is rounded.
local top = assert(tables.numbers:get(game.int64("18446744073709551615")))
same(top.wide .. " " .. top.unsigned, top.wide == game.int64("9223372036854775807") and "9223372036854775807 18446744073709551615")
same(game.type(top.wide), math.type and "number" or "int64")
same(game.int64("-9007199254740991"), -9007199254740991)
same(game.type(game.int64("-9007199254740992")), math.type and "number" or "int64")
fails("arithmetic", function() return top.unsigned + 1 end)
fails("rounded", function() return tables.numbers:get(2 ^ 63) end)
if jit then fails("int64(digits)", function() return tables.numbers:get(require("ffi").new("int64_t")) end) end
for _, digits in ipairs({ "18446744073709551616", "-9223372036854775809", "1.5", "" }) do
  fails("no int", function() return game.int64(digits) end)
end
local row = assert(tables.language_:get("2024-01-31", game.Error.UNKNOWN))
same(game.has(row.wide, game.Wide.TOP), true)
same(row["道具"].value, 3)

-- Only what is used is decoded.
local spoiled = assert(game.open(arg[3]).items:get(7))
same(spoiled.name, "bow")
fails("damaged", function() return spoiled.icon end)
print(tables.pack_id)
