-- The twin of mover.bps, with an entry point for each way that mlua can hand over the transforms.
local sin, cos = math.sin, math.cos
local movers = {}

function add_mover()
  movers[#movers + 1] = { vx = 1.0, vy = 2.0, vz = 3.0, spin = 1.5 }
end

local function tick(i, dt, x, y, z, qx, qy, qz, qw)
  local self = movers[i]
  local half = self.spin * dt * 0.5
  local s, c = sin(half), cos(half)
  return x + self.vx * dt, y + self.vy * dt, z + self.vz * dt,
    qx * c - qz * s, qy * c + qw * s, qz * c + qx * s, qw * c - qy * s
end
tick_one = tick

function tick_by_callbacks(dt, get, put)
  for i = 1, #movers do
    put(i, tick(i, dt, get(i)))
  end
end

local pack, unpack, packed = string.pack, string.unpack, {}

function tick_packed(dt, bytes)
  for i = 1, #movers do
    packed[i] = pack("fffffff", tick(i, dt, unpack("fffffff", bytes, i * 28 - 27)))
  end
  return table.concat(packed)
end
