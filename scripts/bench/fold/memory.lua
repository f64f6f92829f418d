-- The twin of memory.bps. What is folded there is shared through a metatable here.

local Folded = {}
Folded.__index = Folded
for i = 0, 31 do Folded["k" .. i] = i + 0.5 end

local all = {}
for i = 1, arg[1] and 1000000 or 0 do
  local object = { a = 0.0, b = 0.0, c = 0.0, d = 0.0, e = 0.0, f = 0.0, g = 0.0, h = i + 0.0 }
  all[i] = arg[1] == "Folded" and setmetatable(object, Folded) or object
end
print(#all)
