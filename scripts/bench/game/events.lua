-- Units made of components that talk through events. An event is a flat list of receivers and methods.
local UNITS, TURNS = 1000, 3000
local floor, max = math.floor, math.max

local seed = 42
local function rand(n)
  seed = seed * 48271 % 2147483647
  return seed % n
end

local function bind(event, receiver, method)
  event[#event + 1] = receiver
  event[#event + 1] = method
end

local function emit(event, argument)
  for i = 1, #event, 2 do event[i + 1](event[i], argument) end
end

local function class(members)
  members.__index = members
  return members
end

local function hit(self, amount)
  local taken = max(amount - self.armor, 1)
  self.lost = self.lost + taken
  emit(self.damaged, taken)
  if self.lost >= self.maximum then
    self.lost = 0
    emit(self.died)
  end
end

local function update(self)
  local heat = self.heat + 1
  self.heat = heat
  if heat >= self.reload then
    self.heat = 0
    emit(self.fired, self.damage + rand(4))
  end
end

local UNIT = { class { maximum = 100, armor = 1, hit = hit }, class { damage = 7, reload = 3, update = update } }
local TANK = { class { maximum = 300, armor = 4, hit = hit }, class { damage = 20, reload = 5, update = update } }

local Unit, Scoreboard = {}, {}
function Unit:on_fired(damage) self.target.health:hit(damage + floor(self.anger / 50)) end
function Unit:on_damaged(amount) self.anger = self.anger + amount end
function Unit:on_died() self.anger = 0 end
function Scoreboard:on_damaged(amount) self.damage = self.damage + amount end
function Scoreboard:on_died() self.deaths = self.deaths + 1 end

local score, units = { damage = 0, deaths = 0 }, {}
for i = 1, UNITS do
  local kind = rand(4) == 0 and TANK or UNIT
  local health = setmetatable({ lost = 0, damaged = {}, died = {} }, kind[1])
  local weapon = setmetatable({ heat = 0, fired = {} }, kind[2])
  local unit = { health = health, weapon = weapon, target = false, anger = 0 }
  bind(weapon.fired, unit, Unit.on_fired)
  bind(health.damaged, unit, Unit.on_damaged)
  bind(health.damaged, score, Scoreboard.on_damaged)
  bind(health.died, unit, Unit.on_died)
  bind(health.died, score, Scoreboard.on_died)
  units[i] = unit
end
for i = 1, UNITS do units[i].target = units[rand(UNITS) + 1] end
for _ = 1, TURNS do
  for i = 1, UNITS do units[i].weapon:update() end
end
print(string.format("%d %d", score.damage, score.deaths))
