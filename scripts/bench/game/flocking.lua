-- Boids that keep apart, line up and stay together. A vector is three numbers, so nothing is allocated.
local BOIDS, FRAMES, SIGHT, PERSONAL_SPACE, TOP_SPEED, RANGE = 300, 150, 12.0, 4.0, 10.0, 40.0
local sqrt = math.sqrt

local seed = 42
local function rand(n)
  seed = seed * 48271 % 2147483647
  return seed % n
end

local function random_vector(size)
  local scale = size / 1000.0
  local x = (rand(2001) - 1000) * scale
  local y = (rand(2001) - 1000) * scale
  return x, y, (rand(2001) - 1000) * scale
end

local function length(x, y, z) return sqrt(x * x + y * y + z * z) end

local Boid = {}
Boid.__index = Boid

function Boid:steer(flock)
  local x, y, z = self.x, self.y, self.z
  local cx, cy, cz, hx, hy, hz, ax, ay, az, near = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0
  for i = 1, #flock do
    local other = flock[i]
    if other ~= self then
      local dx, dy, dz = other.x - x, other.y - y, other.z - z
      local squared = dx * dx + dy * dy + dz * dz
      if squared <= SIGHT * SIGHT then
        near = near + 1
        cx, cy, cz = cx + dx, cy + dy, cz + dz
        hx, hy, hz = hx + other.vx, hy + other.vy, hz + other.vz
        if squared < PERSONAL_SPACE * PERSONAL_SPACE then
          local by = squared + 0.01
          ax, ay, az = ax - dx / by, ay - dy / by, az - dz / by
        end
      end
    end
  end
  self.met = self.met + near
  local sx, sy, sz = ax * 20.0, ay * 20.0, az * 20.0
  if near > 0 then
    sx = sx + (cx / near * 0.5 + (hx / near - self.vx) * 0.8)
    sy = sy + (cy / near * 0.5 + (hy / near - self.vy) * 0.8)
    sz = sz + (cz / near * 0.5 + (hz / near - self.vz) * 0.8)
  end
  if length(x, y, z) > RANGE then sx, sy, sz = sx - x * 0.3, sy - y * 0.3, sz - z * 0.3 end
  self.sx, self.sy, self.sz = sx, sy, sz
end

function Boid:advance(dt)
  local vx, vy, vz = self.vx + self.sx * dt, self.vy + self.sy * dt, self.vz + self.sz * dt
  local speed = length(vx, vy, vz)
  if speed > TOP_SPEED then
    local scale = TOP_SPEED / speed
    vx, vy, vz = vx * scale, vy * scale, vz * scale
  end
  self.vx, self.vy, self.vz = vx, vy, vz
  self.x, self.y, self.z = self.x + vx * dt, self.y + vy * dt, self.z + vz * dt
end

local flock = {}
for i = 1, BOIDS do
  local x, y, z = random_vector(30.0)
  local vx, vy, vz = random_vector(5.0)
  local boid = { x = x, y = y, z = z, vx = vx, vy = vy, vz = vz, sx = 0.0, sy = 0.0, sz = 0.0, met = 0 }
  flock[i] = setmetatable(boid, Boid)
end
for _ = 1, FRAMES do
  for i = 1, BOIDS do flock[i]:steer(flock) end
  for i = 1, BOIDS do flock[i]:advance(0.05) end
end
local met, spread = 0, 0.0
for _, boid in ipairs(flock) do met, spread = met + boid.met, spread + length(boid.x, boid.y, boid.z) end
print(string.format("%d %.6f", met, spread))
