-- A draw list: sprites move a little each frame, and are sorted by layer and depth with a script's comparison.
local SPRITES, FRAMES = 5000, 60

local seed = 42
local function rand(n)
  seed = seed * 48271 % 2147483647
  return seed % n
end

local function is_behind(a, b)
  if a.layer ~= b.layer then return a.layer < b.layer end
  if a.depth ~= b.depth then return a.depth < b.depth end
  return a.id < b.id
end

local sprites = {}
for id = 1, SPRITES do
  local layer = rand(4)
  local depth = rand(1000) * 0.5
  sprites[id] = { id = id, layer = layer, depth = depth, size = rand(8) + 1.0 }
end
local checksum = 0
for _ = 1, FRAMES do
  for i = 1, SPRITES do
    local sprite = sprites[i]
    sprite.depth = sprite.depth + (rand(201) - 100) * 0.25
  end
  local visible, count = {}, 0
  for i = 1, SPRITES do
    local sprite = sprites[i]
    if sprite.size > 1.0 then
      count = count + 1
      visible[count] = sprite
    end
  end
  table.sort(visible, is_behind)
  for i = 1, count do checksum = (checksum * 31 + visible[i].id) % 1000000007 end
end
print(string.format("%d", checksum))
