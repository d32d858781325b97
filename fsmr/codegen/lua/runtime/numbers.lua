-- Numbers from their two halves of 32 bits, since before 5.3 Lua has only doubles.

local floor = math.floor
local HALF = 4294967296
local HAS_INTEGERS = 9007199254740992 + 1 ~= 9007199254740992

---An int that this Lua has no exact number for. Equal ones are one object. `tostring` gives its digits.
---@class fsmr.Int64
---@field high integer the int is `high * 2^32 + low`
---@field low integer
local Int64 = {}
local interned = setmetatable({}, { __mode = "v" })

local function negated(high, low)
  if low == 0 then return 0 - high, 0 end
  return -high - 1, HALF - low
end

function Int64.__tostring(int)
  local high, low, sign = int.high, int.low, ""
  if high < 0 then sign, high, low = "-", negated(high, low) end
  local rest = high % 1000000 * HALF + low -- below 2^53
  local millions = floor(high / 1000000) * HALF + floor(rest / 1000000)
  return ("%s%.0f%06d"):format(sign, millions, rest % 1000000)
end

function Int64.__concat(left, right)
  return tostring(left) .. tostring(right)
end

local function is_int64(value)
  return getmetatable(value) == Int64
end

-- A number if that is exact, and else an Int64. `high` is negative for a negative int.
local function integer(high, low)
  local limit = HAS_INTEGERS and 2147483648 or 2097152
  if high < limit and (high > -limit or high == -limit and (HAS_INTEGERS or low > 0)) then
    return high * HALF + low
  end
  local name = high .. " " .. low
  local int = interned[name] or setmetatable({ high = high, low = low }, Int64)
  interned[name] = int
  return int
end

local function signed(high, low)
  return integer(high < 2147483648 and high or high - HALF, low)
end

local function halves(int)
  if is_int64(int) then return int.high, int.low end
  local low = int % HALF
  return floor((int - low) / HALF), low
end

local function parse(text)
  local sign, digits = text:match("^(%-?)(%d+)$")
  local high, low = 0, 0
  for digit in (digits or ""):gmatch(".") do
    low = low * 10 + tonumber(digit)
    high, low = math.min(high * 10 + floor(low / HALF), HALF), low % HALF
  end
  if sign == "-" then high, low = negated(high, low) end
  if not digits or high >= HALF or high < -2147483648 then error(("%q is no int of 64 bits"):format(text), 2) end
  return integer(high, low)
end

-- Whether a number is a double so large that it may have been rounded before it came here.
local function may_be_rounded(number)
  local is_double = not HAS_INTEGERS or math.type(number) == "float"
  return is_double and math.abs(number) >= 2 ^ 53 and math.abs(number) <= 2 ^ 64
end

local function real(is_negative, exponent, fraction, bias, one)
  local size
  if exponent == 2 * bias + 1 then
    size = fraction == 0 and math.huge or 0 / 0
  elseif exponent == 0 then
    size = fraction / one * 2 ^ (1 - bias)
  else
    size = (1 + fraction / one) * 2 ^ (exponent - bias)
  end
  return is_negative and -size or size
end

local function float32(bits)
  return real(bits >= 2147483648, floor(bits / 2 ^ 23) % 256, bits % 2 ^ 23, 127, 2 ^ 23)
end

local function float64(high, low)
  return real(high >= 2147483648, floor(high / 2 ^ 20) % 2048, high % 2 ^ 20 * HALF + low, 1023, 2 ^ 52)
end

-- The bits that are set, from 0.
local function bits_of(high, low)
  local bits, bit = {}, 0
  while low > 0 or high > 0 do
    if low % 2 == 1 then bits[#bits + 1] = bit end
    high, low, bit = floor(high / 2), floor(low / 2) + high % 2 * 2147483648, bit + 1
  end
  return bits
end

local function has(flags, wanted)
  local high, low = halves(flags)
  for _, bit in ipairs(bits_of(halves(wanted))) do
    if floor((bit < 32 and low or high) / 2 ^ (bit % 32)) % 2 == 0 then return false end
  end
  return true
end

return {
  HALF = HALF,
  bits_of = bits_of,
  float32 = float32,
  float64 = float64,
  halves = halves,
  has = has,
  integer = integer,
  is_int64 = is_int64,
  may_be_rounded = may_be_rounded,
  parse = parse,
  signed = signed,
}
