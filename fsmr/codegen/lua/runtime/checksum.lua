-- CRC-32, by whichever bit operations this Lua has. It is most of the time that opening a pack takes.

local byte, floor = string.byte, math.floor

local function slow_xor(left, right)
  local result, bit = 0, 1
  while left > 0 or right > 0 do
    result = result + (left + right) % 2 * bit
    left, right, bit = floor(left / 2), floor(right / 2), bit * 2
  end
  return result
end

local steps = {}
for value = 0, 255 do
  local crc = value
  for _ = 1, 8 do
    crc = crc % 2 == 1 and slow_xor(0xEDB88320, floor(crc / 2)) or floor(crc / 2)
  end
  steps[value] = crc
end

-- LuaJIT.
local function by_library(library)
  local band, bxor, rshift = library.band, library.bxor, library.rshift
  return function(bytes, first)
    local crc = bxor(0xFFFFFFFF, 0)
    for at = first, #bytes do
      crc = bxor(steps[band(bxor(crc, byte(bytes, at)), 255)], rshift(crc, 8))
    end
    return 0xFFFFFFFF - crc % 4294967296
  end
end

-- Lua 5.3 and later. It is text because the earlier ones cannot parse it.
local BY_OPERATORS = [[
  local steps, byte, unpack = ..., string.byte, string.unpack
  return function(bytes, first)
    local crc, rest = 0xFFFFFFFF, #bytes - (#bytes - first + 1) % 4 + 1
    for at = first, rest - 1, 4 do
      crc = crc ~ unpack("<I4", bytes, at)
      crc = steps[crc & 255] ~ crc >> 8
      crc = steps[crc & 255] ~ crc >> 8
      crc = steps[crc & 255] ~ crc >> 8
      crc = steps[crc & 255] ~ crc >> 8
    end
    for at = rest, #bytes do crc = steps[(crc ~ byte(bytes, at)) & 255] ~ crc >> 8 end
    return 0xFFFFFFFF - crc
  end
]]

-- Lua 5.1 has none, and those of 5.2 are slower than this. The CRC is kept as four bytes, and each xor is looked up.
local function by_tables()
  local xor, s0, s1, s2, s3 = {}, {}, {}, {}, {}
  for left = 0, 255 do
    local row, upper = {}, xor[floor(left / 2)]
    for right = 0, 255 do
      row[right] = left == 0 and right or upper[floor(right / 2)] * 2 + (left + right) % 2
    end
    xor[left] = row
  end
  for value = 0, 255 do
    local step = steps[value]
    s0[value], s1[value] = xor[step % 256], xor[floor(step / 2 ^ 8) % 256]
    s2[value], s3[value] = xor[floor(step / 2 ^ 16) % 256], floor(step / 2 ^ 24)
  end
  return function(bytes, first)
    local c0, c1, c2, c3 = 255, 255, 255, 255
    for start = first, #bytes, 4096 do
      local chunk = { byte(bytes, start, start + 4095) } -- a call for each byte would take as long as the rest
      for at = 1, #chunk do
        local value = xor[c0][chunk[at]]
        c0, c1, c2, c3 = s0[value][c1], s1[value][c2], s2[value][c3], s3[value]
      end
    end
    return 0xFFFFFFFF - (c0 + c1 * 2 ^ 8 + c2 * 2 ^ 16 + c3 * 2 ^ 24)
  end
end

if _VERSION ~= "Lua 5.1" and _VERSION ~= "Lua 5.2" then return assert(load(BY_OPERATORS))(steps) end
local bit = rawget(_G, "jit") and rawget(_G, "bit")
return bit and by_library(bit) or by_tables()
