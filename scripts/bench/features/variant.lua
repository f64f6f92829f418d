-- Applies effects that are tables with a field for their kind.
local ROUNDS = 200000
local STUN, DAMAGE, HEAL = 1, 2, 3

local effects = {}
for i = 0, 32 do
  effects[#effects + 1] = { kind = STUN }
  effects[#effects + 1] = { kind = DAMAGE, amount = i, crit = i % 4 == 0 }
  effects[#effects + 1] = { kind = HEAL, amount = i }
end
local health = 0
for _ = 1, ROUNDS do
  for i = 1, #effects do
    local effect = effects[i]
    local kind = effect.kind
    if kind == STUN then
      health = health - 1
    elseif kind == DAMAGE then
      health = health - (effect.crit and effect.amount * 2 or effect.amount)
    else
      health = health + effect.amount
    end
  end
end
print(string.format("%d", health))
