-- Fighters cast abilities of eight classes, which leave effects of four more. A class copies its parent's methods.
local FIGHTERS, TURNS, FULL_HEALTH = 400, 1500, 200
local floor, min = math.floor, math.min

local seed = 42
local function rand(n)
  seed = seed * 48271 % 2147483647
  return seed % n
end

local function class(parent)
  local members = {}
  for name, member in pairs(parent or {}) do members[name] = member end
  members.__index = members
  return members
end

local Fighter = class()

function Fighter:hurt(amount)
  self.health = self.health - amount
  if self.health <= 0 then self.health, self.deaths = FULL_HEALTH, self.deaths + 1 end
end

function Fighter:heal(amount) self.health = min(self.health + amount, FULL_HEALTH) end

function Fighter:hit(amount)
  local effects = self.effects
  for i = 1, #effects do amount = effects[i]:absorb(amount) end
  self:hurt(amount)
end

function Fighter:add(kind, effect) self.effects[#self.effects + 1] = setmetatable(effect, kind) end

function Fighter:take_turn(target)
  self.mana = min(self.mana + 6, 100)
  local effects, abilities, kept = self.effects, self.abilities, 0
  for i = 1, #effects do
    local effect = effects[i]
    effect:apply(self)
    effect.turns = effect.turns - 1
    effects[i] = nil
    if effect.turns > 0 then
      kept = kept + 1
      effects[kept] = effect
    end
  end
  for i = 1, #abilities do
    local ability = abilities[i]
    if ability.wait > 0 then
      ability.wait = ability.wait - 1
    elseif self.mana >= ability:cost() and ability:is_useful(self, target) then
      self.mana = self.mana - ability:cost()
      ability.wait = ability:cooldown()
      ability:cast(self, target)
    end
  end
end

local Effect = class()
function Effect:apply() end
function Effect:absorb(damage) return damage end

local Burning, Regrowth, Cursed, Shielded = class(Effect), class(Effect), class(Effect), class(Effect)
function Burning:apply(bearer) bearer:hurt(self.turns * 2) end
function Regrowth:apply(bearer) bearer:heal(5) end
function Cursed:absorb(damage) return damage + floor(damage / 2) end
function Shielded:absorb(damage)
  local taken = min(damage, self.strength)
  self.strength = self.strength - taken
  return damage - taken
end

local Ability = class()
function Ability:cost() return 10 end
function Ability:cooldown() return 4 end
function Ability:is_useful() return true end

local Strike = class(Ability)
function Strike:cost() return 0 end
function Strike:cooldown() return 1 end
function Strike:cast(_, target) target:hit(8 + rand(5)) end

local Execute = class(Ability)
function Execute:is_useful(_, target) return target.health < 60 end
function Execute:cast(_, target) target:hit(45) end

local Fireball = class(Ability)
function Fireball:cost() return 25 end
function Fireball:cast(_, target)
  target:hit(20 + rand(10))
  target:add(Burning, { turns = 3 })
end

local Drain = class(Ability)
function Drain:cooldown() return 3 end
function Drain:cast(caster, target)
  target:hit(12)
  caster:heal(6)
end

local Mend = class(Ability)
function Mend:cost() return 15 end
function Mend:is_useful(caster) return caster.health < 120 end
function Mend:cast(caster) caster:add(Regrowth, { turns = 5 }) end

local Barrier = class(Ability)
function Barrier:cooldown() return 8 end
function Barrier:cast(caster) caster:add(Shielded, { turns = 6, strength = 30 }) end

local Curse = class(Ability)
function Curse:cooldown() return 6 end
function Curse:is_useful(_, target) return target.health > 100 end
function Curse:cast(_, target) target:add(Cursed, { turns = 4 }) end

local Meditate = class(Ability)
function Meditate:cost() return 0 end
function Meditate:is_useful(caster) return caster.mana < 20 end
function Meditate:cast(caster) caster.mana = caster.mana + 25 end

local kinds, fighters = { Strike, Execute, Fireball, Drain, Mend, Barrier, Curse, Meditate }, {}
for i = 1, FIGHTERS do
  local fighter = { health = FULL_HEALTH, mana = 50, deaths = 0, abilities = {}, effects = {} }
  for slot = 1, 4 do fighter.abilities[slot] = setmetatable({ wait = 0 }, kinds[rand(8) + 1]) end
  fighters[i] = setmetatable(fighter, Fighter)
end
for _ = 1, TURNS do
  for i = 1, FIGHTERS do fighters[i]:take_turn(fighters[(i + rand(FIGHTERS - 1)) % FIGHTERS + 1]) end
end
local health, deaths = 0, 0
for _, fighter in ipairs(fighters) do health, deaths = health + fighter.health, deaths + fighter.deaths end
print(string.format("%d %d", health, deaths))
