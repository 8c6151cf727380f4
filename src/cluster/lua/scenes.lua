-- Which node has each scene.

-- The load of an empty scene, counted in players.
local SCENE_LOAD = 10
-- A scene is stopped if it is stuck this many times, each within `STUCK_MEMORY` milliseconds of the last.
local MOST_TIMES_STUCK, STUCK_MEMORY = 3, 3600 * 1000

local candidates, has_silent

local function list_candidates()
  candidates = {}
  for _, node in ipairs(W.call('ZRANGE', W.key('leases'), 0, -1)) do
    local fields = W.call('HMGET', W.key('node', node), 'late_at', 'draining', 'players', 'capacity', 'name',
      'snapshots', 'spare')
    if fields[2] == '0' and W.now >= tonumber(fields[1]) then
      has_silent = true
    elseif fields[2] == '0' then
      local scenes = W.call('SCARD', W.key('hosted', node))
      local load = fields[3] + SCENE_LOAD * scenes
      candidates[#candidates + 1] = { id = node, load = load, room = fields[4] - scenes, name = fields[5],
        reads_snapshots = (tonumber(fields[6]) or 0) >= W.SNAPSHOT_VERSION, spare = tonumber(fields[7]) or 0 }
    end
  end
  return candidates
end

-- The least loaded node that can run a scene, other than `except`. If `name` is not empty, the node
-- must have that name. The limit on a node's scenes applies only to instances. With `spare`, the node must read
-- snapshots, and have that many thousandths of a core to spare.
local function pick(scene, template, except, name, spare)
  local best
  for _, candidate in ipairs(candidates or list_candidates()) do
    if (candidate.room > 0 or scene == template) and candidate.id ~= except and (name == '' or candidate.name == name)
      and (not spare or candidate.reads_snapshots and candidate.spare >= spare)
      and (not best or candidate.load < best.load)
      and W.call('SISMEMBER', W.key('templates', candidate.id), template) == 1 then
      best = candidate
    end
  end
  return best
end

function W.pick_for_snapshot(scene, except, name, spare)
  return pick(scene, W.call('HGET', W.key('scene', scene), 'template'), except, name, spare)
end

-- A scene that has a snapshot goes to a node that can read it, if there is one.
local function pick_for_orphan(scene, template, except)
  return W.has_snapshot(scene) and pick(scene, template, except, '', 0) or pick(scene, template, except, '')
end

function W.assign(name, candidate, kind)
  local key, fence = W.key('scene', name), W.fresh_number()
  local fields = W.call('HMGET', key, 'template', 'last_id', 'players', 'why')
  W.call('HSET', key, 'node', candidate.id, 'fence', fence)
  W.call('SREM', W.key('orphans'), name)
  W.call('SADD', W.key('hosted', candidate.id), name)
  -- Count the scene's players as load now, because they are expected to reconnect.
  W.call('HINCRBY', W.key('node', candidate.id), 'players', fields[3])
  candidate.load, candidate.room = candidate.load + SCENE_LOAD + fields[3], candidate.room - 1
  W.send_message(candidate.id, kind or 'host', name, fields[1] .. '\n' .. fields[4], fence, fields[2])
end

function W.add_scene(name, template, why)
  if W.call('SADD', W.key('scenes'), name) == 1 then
    W.call('HSET', W.key('scene', name), 'template', template, 'last_id', 0, 'players', 0, 'why', why)
    W.call('SADD', W.key('orphans'), name)
  end
end

function W.orphan(name, why, players)
  local key = W.key('scene', name)
  W.abandon_carried(name)
  W.call('SREM', W.key('hosted', W.call('HGET', key, 'node')), name)
  W.call('HDEL', key, 'node', 'fence')
  W.call('HSET', key, 'why', why, 'players', players)
  W.call('SADD', W.key('orphans'), name)
end

-- Removes a scene from the cluster. Its stored data is kept, apart from its snapshot.
function W.forget_scene(name)
  W.abandon_carried(name)
  W.call('DEL', W.key('scene', name), W.key('snapshot', name), W.key('next_snapshot', name))
  W.call('SREM', W.key('scenes'), name)
  W.call('SREM', W.key('orphans'), name)
end

function W.owns(node, name, fence)
  local fields = W.call('HMGET', W.key('scene', name), 'node', 'fence')
  return fields[1] == node and fields[2] == fence
end

function W.reassign(name, from, to)
  local template = W.call('HGET', W.key('scene', name), 'template')
  local candidate = to ~= '' and pick(name, template, from, to) or pick_for_orphan(name, template, from)
  if candidate then
    W.assign(name, candidate)
  end
end

-- Takes a stuck scene from its node. Each time blocks one thread of a node, so it is not passed on for ever.
function W.abandon_scene(name, node, players)
  local key = W.key('scene', name)
  local times = W.now - W.number(key, 'stuck_at') < STUCK_MEMORY and W.number(key, 'stuck') + 1 or 1
  W.call('HSET', key, 'stuck', times, 'stuck_at', W.now)
  W.orphan(name, 'it was stuck on its node', players)
  if times > 1 then
    -- The snapshot may be the cause.
    W.call('DEL', W.key('snapshot', name))
  end
  if times < MOST_TIMES_STUCK then
    W.reassign(name, node, '')
  elseif W.call('HGET', key, 'template') == name then
    W.call('SMOVE', W.key('orphans'), W.key('stopped'), name)
  else
    W.forget_scene(name)
  end
end

-- A node that has just started may have a fix, so the scenes that kept getting stuck are tried again.
function W.retry_stopped_scenes()
  W.call('SUNIONSTORE', W.key('orphans'), W.key('orphans'), W.key('stopped'))
  W.call('DEL', W.key('stopped'))
end

local function is_known(template)
  for _, node in ipairs(W.call('ZRANGE', W.key('leases'), 0, -1)) do
    if W.call('SISMEMBER', W.key('templates', node), template) == 1 then
      return true
    end
  end
end

function W.place_orphans()
  for _, name in ipairs(W.call('SRANDMEMBER', W.key('orphans'), 256)) do
    local template = W.call('HGET', W.key('scene', name), 'template')
    local candidate = pick_for_orphan(name, template)
    if candidate then
      W.assign(name, candidate)
    elseif not is_known(template) then
      W.forget_scene(name)
    end
  end
end

local function scene_reply(name)
  local fields = W.call('HMGET', W.key('scene', name), 'template', 'node')
  return fields[1] and { name, fields[1], W.node_reply(fields[2]) }
end

function anyone.find_scene()
  return scene_reply(W.take())
end

-- One page, with the cursor for the next.
function anyone.list_scenes()
  local page, scenes = W.call('SSCAN', W.key('scenes'), W.take(), 'COUNT', 500), {}
  for index, name in ipairs(page[2]) do
    scenes[index] = scene_reply(name)
  end
  return { page[1], scenes }
end

function anyone.create_scene()
  local name, template = W.take(), W.take()
  if W.call('SISMEMBER', W.key('scenes'), name) == 1 then
    return 'exists'
  end
  local candidate = pick(name, template, nil, '')
  if not candidate then
    return 'no_taker'
  end
  W.add_scene(name, template, '')
  W.assign(name, candidate)
  return 'done'
end

-- Asks a scene's node to move it, if another node can take it.
function anyone.move_scene()
  local name, to = W.take(), W.take()
  local fields = W.call('HMGET', W.key('scene', name), 'template', 'node', 'fence')
  if not fields[2] or not pick(name, fields[1], fields[2], to) then
    return has_silent and 'later' or 'no_taker'
  end
  W.send_message(fields[2], 'move', name, to, fields[3])
  return 'done'
end

-- The name of a node to which a scene can be carried, or false. The load that it needs is then counted as that node's.
function member.find_taker(node)
  local name, to, load = W.take(), W.take(), W.take_number()
  local taker = W.call('SISMEMBER', W.key('hosted', node), name) == 1 and W.pick_for_snapshot(name, node, to, load)
  if taker then
    W.call('HINCRBY', W.key('node', taker.id), 'spare', 0 - load)
  end
  return taker and taker.name or false
end
