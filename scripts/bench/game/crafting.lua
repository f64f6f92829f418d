-- Workshops take orders as text, craft from recipes and stock that are tables by name, and keep a journal.
local WORKSHOPS, DAYS, ORDERS = 50, 300, 20
local MATERIALS = { "iron", "copper", "silver", "oak", "bone", "crystal" }
local SHAPES = { "sword", "shield", "ring", "lantern" }

local seed = 42
local function rand(n)
  seed = seed * 48271 % 2147483647
  return seed % n
end

-- A table has no order, so a recipe lists its needs.
local recipes = {}
for _, material in ipairs(MATERIALS) do
  recipes[material .. "_bar"] = { needs = { { part = material, count = 2 } }, worth = 3 }
  for _, shape in ipairs(SHAPES) do
    local bars = { part = material .. "_bar", count = 1 + rand(2) }
    local trim = { part = MATERIALS[rand(6) + 1], count = 1 }
    recipes[material .. "_" .. shape] = { needs = { bars, trim }, worth = 10 + rand(20) }
  end
end

local function split(text, separator)
  local words, from = {}, 1
  while true do
    local at = text:find(separator, from, true)
    words[#words + 1] = text:sub(from, at and at - 1 or -1)
    if not at then return words end
    from = at + #separator
  end
end

local Workshop = {}
Workshop.__index = Workshop

function Workshop:add(item, count) self.stock[item] = (self.stock[item] or 0) + count end

function Workshop:take(item, count)
  local left = self.stock[item] - count
  self.stock[item] = left ~= 0 and left or nil
end

function Workshop:craft(item)
  local recipe, stock = recipes[item], self.stock
  if not recipe then return false end
  local needs = recipe.needs
  for i = 1, #needs do
    local need = needs[i]
    while (stock[need.part] or 0) < need.count do
      if not self:craft(need.part) then return false end
    end
  end
  for i = 1, #needs do
    if (stock[needs[i].part] or 0) < needs[i].count then return false end
  end
  for i = 1, #needs do self:take(needs[i].part, needs[i].count) end
  self:add(item, 1)
  return true
end

function Workshop:obey(order)
  local words, journal = split(order, " "), self.journal
  local count, item = tonumber(words[2]) or 0, words[3]
  if words[1] == "gather" then return self:add(item, count) end
  local made = 0
  while made < count and self:craft(item) do made = made + 1 end
  if made == 0 then
    journal[#journal + 1] = self.name .. " lacks the parts for " .. item
    return
  end
  local price = made * recipes[item].worth
  self:take(item, made)
  self.gold = self.gold + price
  journal[#journal + 1] = self.name .. " sold " .. made .. " " .. item .. " for " .. price .. " gold"
end

local function random_order()
  local material = MATERIALS[rand(6) + 1]
  if rand(2) == 0 then return "gather " .. (1 + rand(9)) .. " " .. material end
  local count = 1 + rand(3)
  return "sell " .. count .. " " .. material .. "_" .. SHAPES[rand(4) + 1]
end

local workshops = {}
for id = 0, WORKSHOPS - 1 do
  workshops[id + 1] = setmetatable({ name = "Workshop " .. id, stock = {}, journal = {}, gold = 0 }, Workshop)
end
local written, rings, gold = 0, 0, 0
for _ = 1, DAYS do
  for _, workshop in ipairs(workshops) do
    for _ = 1, ORDERS do workshop:obey(random_order()) end
    for _, line in ipairs(workshop.journal) do
      if line:find("ring for", 1, true) then rings = rings + 1 end
    end
    written = written + #table.concat(workshop.journal, "\n")
    workshop.journal = {}
  end
end
for _, workshop in ipairs(workshops) do gold = gold + workshop.gold end
print(string.format("%d %d %d", gold, rings, written))
