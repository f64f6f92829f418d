-- Chunks of terrain from octaves of integer value noise, which are then worn down and sorted into biomes.
local SIDE, CHUNKS, OCTAVES = 64, 10, 4
local WATER, DESERT, GRASS, FOREST, ROCK = 1, 2, 3, 4, 5
local floor = math.floor

-- Lua 5.4 has operators for bits and LuaJIT has a library, so each gets the noise in its own words.
local WITH_OPERATORS = [[
  local function hash(x, y, salt)
    local h = (x * 374761 + y * 668265 + salt * 1442695) & 0x7FFFFFFF
    h = ((h ~ (h >> 13)) * 1274127) & 0x7FFFFFFF
    return (h ~ (h >> 16)) & 1023
  end

  local function blend(a, b, t)
    local eased = t * t * (768 - 2 * t) >> 16
    return (a * (256 - eased) + b * eased) >> 8
  end

  return function(x, y, scale, salt)
    local left, top, across = x >> scale, y >> scale, (x << 8 >> scale) & 255
    local upper = blend(hash(left, top, salt), hash(left + 1, top, salt), across)
    local lower = blend(hash(left, top + 1, salt), hash(left + 1, top + 1, salt), across)
    return blend(upper, lower, (y << 8 >> scale) & 255)
  end, function(a, count) return a >> count end
]]

local function with_library()
  local band, bxor, lshift, rshift = bit.band, bit.bxor, bit.lshift, bit.rshift

  local function hash(x, y, salt)
    local h = band(x * 374761 + y * 668265 + salt * 1442695, 0x7FFFFFFF)
    h = bxor(h, rshift(h, 13)) * 1274127 % 0x80000000
    return band(bxor(h, rshift(h, 16)), 1023)
  end

  local function blend(a, b, t)
    local eased = rshift(t * t * (768 - 2 * t), 16)
    return rshift(a * (256 - eased) + b * eased, 8)
  end

  return function(x, y, scale, salt)
    local left, top, across = rshift(x, scale), rshift(y, scale), band(rshift(lshift(x, 8), scale), 255)
    local upper = blend(hash(left, top, salt), hash(left + 1, top, salt), across)
    local lower = blend(hash(left, top + 1, salt), hash(left + 1, top + 1, salt), across)
    return blend(upper, lower, band(rshift(lshift(y, 8), scale), 255))
  end, rshift
end

local noise, rshift = (bit and with_library or load(WITH_OPERATORS))()

local function height_at(x, y)
  local height = 0
  for octave = 0, OCTAVES - 1 do height = height + rshift(noise(x, y, 6 - octave, octave), octave + 1) end
  return height
end

local function biome_of(height, moisture)
  if height < 350 then return WATER end
  if height > 650 then return ROCK end
  if moisture < 300 then return DESERT end
  return moisture < 600 and GRASS or FOREST
end

local function erode(heights)
  for y = 1, SIDE - 2 do
    for x = 1, SIDE - 2 do
      local at = y * SIDE + x + 1
      local around = heights[at - 1] + heights[at + 1] + heights[at - SIDE] + heights[at + SIDE]
      heights[at] = floor((heights[at] * 4 + around) / 8)
    end
  end
end

local function generate(left, top)
  local heights, biomes = {}, {}
  for y = 0, SIDE - 1 do
    for x = 0, SIDE - 1 do heights[y * SIDE + x + 1] = height_at(left + x, top + y) end
  end
  erode(heights)
  for y = 0, SIDE - 1 do
    for x = 0, SIDE - 1 do
      local at = y * SIDE + x + 1
      biomes[at] = biome_of(heights[at], noise(left + x, top + y, 5, 99))
    end
  end
  return { heights = heights, biomes = biomes }
end

local tiles, checksum = { 0, 0, 0, 0, 0 }, 0
for row = 0, CHUNKS - 1 do
  for column = 0, CHUNKS - 1 do
    local chunk = generate(column * SIDE, row * SIDE)
    local heights, biomes = chunk.heights, chunk.biomes
    for i = 1, #biomes do tiles[biomes[i]] = tiles[biomes[i]] + 1 end
    for i = 1, #heights do checksum = (checksum * 31 + heights[i]) % 1000000007 end
  end
end
print(string.format("%d %s", checksum, table.concat(tiles, " ")))
