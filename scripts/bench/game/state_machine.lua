-- Guards driven by a table of transitions. States and signals are strings, which Lua compares by address.
local GUARDS, TURNS = 500, 6000
local max, min = math.max, math.min

local LOOT = { "coin", "arrow", "herb", "key" }
local TRANSITIONS = {
  idle = { noise = "patrol", sight = "chase", hurt = "flee" },
  patrol = { sight = "chase", hurt = "flee", tired = "rest" },
  chase = { nothing = "patrol", sight = "attack", tired = "rest" },
  attack = { nothing = "chase", hurt = "flee" },
  flee = { nothing = "idle", tired = "rest" },
  rest = { nothing = "idle", hurt = "flee" },
}

local seed = 42
local function rand(n)
  seed = seed * 48271 % 2147483647
  return seed % n
end

local Guard = {}
Guard.__index = Guard

function Guard:sense()
  if self.stamina < 10 then return "tired" end
  local roll = rand(10)
  if roll < 4 then return "nothing" end
  if roll < 6 then return "noise" end
  return roll < 9 and "sight" or "hurt"
end

function Guard:act()
  local state = self.state
  if state == "idle" then
    self.stamina = self.stamina + 1
  elseif state == "patrol" then
    self.walked, self.stamina = self.walked + 1, self.stamina - 1
  elseif state == "chase" or state == "flee" then
    self.walked, self.stamina = self.walked + 3, self.stamina - 4
  elseif state == "attack" then
    local item, bag = LOOT[rand(4) + 1], self.bag
    bag[item] = (bag[item] or 0) + 1
    self.stamina = max(self.stamina - 6, 10)
  else
    self.stamina = min(self.stamina + 25, 100)
  end
end

local guards, entered = {}, {}
for i = 1, GUARDS do guards[i] = setmetatable({ state = "idle", stamina = 100, walked = 0, bag = {} }, Guard) end
for _ = 1, TURNS do
  for i = 1, GUARDS do
    local guard = guards[i]
    local state = guard.state
    local next = TRANSITIONS[state][guard:sense()] or state
    if next ~= state then
      guard.state = next
      entered[next] = (entered[next] or 0) + 1
    end
    guard:act()
  end
end
local walked, coins = 0, 0
for i = 1, GUARDS do
  walked, coins = walked + guards[i].walked, coins + (guards[i].bag.coin or 0)
end
print(string.format("%d %d %d %d", walked, coins, entered.attack, entered.rest))
