-- What is stored: each player's place, and each scene's units and owners of cells.

-- Lua can pass on only so many arguments at once.
local SLICE = 1000

-- Takes a count and that many arguments, for a command on a key unless that is nil.
local function run(command, key)
  local left = W.take_number()
  while left > 0 do
    local slice = {}
    for index = 1, math.min(left, SLICE) do
      slice[index] = W.take()
    end
    left = left - #slice
    if key then
      W.call(command, key, unpack(slice))
    end
  end
end

local function write_scene(name, is_allowed)
  run('HSET', is_allowed and W.key('places'))
  for _, kind in ipairs({ 'units', 'owners' }) do
    run('HDEL', is_allowed and W.key(kind, name))
    run('HSET', is_allowed and W.key(kind, name))
  end
end

-- Returns the fences that no longer hold. Nothing is written under those.
function member.write(node)
  local key, number, stale = W.key('node', node), W.take_number(), {}
  -- One that was given up on may still come, after the one that took its place.
  if number <= W.number(key, 'write') then
    return redis.error_reply('REFUSED a later write has come first')
  end
  W.call('HSET', key, 'write', number)
  for name in W.take do
    local fence = W.take()
    local is_allowed = W.owns(node, name, fence)
    write_scene(name, is_allowed)
    stale[#stale + 1] = not is_allowed and fence or nil
  end
  return stale
end

-- Keeps nodes out until `end_import`. An import of the same source may be run again if it did not finish.
function anyone.begin_import()
  local source, begun = W.take(), W.call('HGET', W.world, 'importing')
  if W.call('ZCOUNT', W.key('leases'), W.now, '+inf') > 0 then
    return redis.error_reply('REFUSED some of the nodes are running; stop them first')
  elseif begun and begun ~= source then
    return redis.error_reply('REFUSED an import of other data did not finish; run that one again')
  end
  local keys = W.call('EXISTS', W.key('places'))
  local scenes = W.call('SMEMBERS', W.key('scenes'))
  for name in W.take do
    scenes[#scenes + 1] = name
  end
  for _, name in ipairs(scenes) do
    keys = keys + W.call('EXISTS', W.key('units', name), W.key('owners', name))
  end
  if keys > 0 and not begun then
    return redis.error_reply('REFUSED this world has stored data already; choose another cluster.name')
  end
  return W.call('HSET', W.world, 'format', W.FORMAT, 'importing', source)
end

function anyone.import()
  if W.call('HGET', W.world, 'importing') ~= W.take() then
    return redis.error_reply('REFUSED Valkey has lost the start of the import; run it again')
  end
  write_scene(W.take(), true)
  return true
end

function anyone.end_import()
  return W.call('HDEL', W.world, 'importing')
end
