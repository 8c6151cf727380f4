-- Nodes and their leases. A node that comes back after losing its lease has a new id.

-- For how many milliseconds the count of a removed node is kept.
local LAST_COUNT_LIFE = 3600 * 1000

-- For `span` milliseconds, no expired node is removed and no scene without a node is assigned.
local function pause_failover(span)
  W.call('HSET', W.world, 'calm_until', math.max(W.number(W.world, 'calm_until'), W.now + span))
end

local function remove_node(node, why)
  local scenes = W.call('SMEMBERS', W.key('hosted', node))
  local players = math.floor(W.number(W.key('node', node), 'players') / math.max(#scenes, 1))
  for _, name in ipairs(scenes) do
    W.orphan(name, why, players)
  end
  for _, number in ipairs(W.call('SMEMBERS', W.key('seated', node))) do
    W.call('PEXPIRE', W.key('seat', number), W.PLAYER_LEASE_LIFE)
  end
  -- The node may join again after another has removed it. Its count then shows whether Valkey has lost data.
  W.call('SET', W.key('last_count', node), W.number(W.key('node', node), 'count'), 'PX', LAST_COUNT_LIFE)
  for _, kind in ipairs({ 'node', 'templates', 'seated', 'mail' }) do
    W.call('DEL', W.key(kind, node))
  end
  W.call('ZREM', W.key('leases'), node)
end

-- Valkey has lost recent data. Nodes may hold leases that it does not know about, and events are
-- missing.
local function handle_data_loss(lease)
  pause_failover(lease)
  W.new_run()
end

-- Whether a node has a valid lease. `seen` is the highest count that the node has received.
function W.is_member(node, seen)
  local key = W.key('node', node)
  if (tonumber(W.call('ZSCORE', W.key('leases'), node)) or 0) <= W.now then
    return false
  elseif W.number(key, 'count') < seen then
    handle_data_loss(W.number(key, 'lease'))
    remove_node(node, 'Valkey lost some of what it had been told')
    return false
  end
  return true
end

local function renew(node, players, draining)
  local key = W.key('node', node)
  local lease = W.number(key, 'lease')
  W.call('ZADD', W.key('leases'), W.now + lease, node)
  W.call('HSET', key, 'late_at', W.now + math.floor(lease / 4), 'players', players)
  -- A node that has been told to drain may send a heartbeat before it reads that message.
  W.call(draining == '1' and 'HSET' or 'HSETNX', key, 'draining', draining)
end

function anyone.list_nodes()
  local nodes = {}
  for index, node in ipairs(W.call('ZRANGE', W.key('leases'), 0, -1)) do
    local fields = W.call('HMGET', W.key('node', node), 'players', 'draining')
    nodes[index] = { W.node_reply(node), fields[1], fields[2], W.call('SCARD', W.key('hosted', node)) }
  end
  return nodes
end

-- Returns the node's id, and whether the world is new.
function anyone.join()
  local before, seen, was_valid = W.take(), W.take_number(), W.take() == '1'
  local process, attempt, name, info = W.take(), W.take_number(), W.take(), W.take()
  local lease, gather, capacity, draining = W.take_number(), W.take_number(), W.take(), W.take()
  local templates, earlier = {}, {}
  for template in W.take do
    templates[#templates + 1] = template
    if (W.call('HGET', W.key('scene', template), 'template') or template) ~= template then
      return redis.error_reply('REFUSED an instance has the name of the scene "' .. template
        .. '"; destroy it first, through a node with the old config')
    end
  end
  -- An earlier join from this process may have timed out but still have run, or may arrive late.
  for _, other in ipairs(W.call('ZRANGE', W.key('leases'), 0, -1)) do
    if W.call('HGET', W.key('node', other), 'process') == process then
      earlier[#earlier + 1] = other
      if W.number(W.key('node', other), 'attempt') >= attempt then
        return redis.error_reply('REFUSED a later join has come first')
      end
    end
  end
  if W.call('HEXISTS', W.world, 'importing') == 1 then
    return redis.error_reply('REFUSED an import is under way, or did not finish; run it again')
  end

  local is_new = W.call('HSETNX', W.world, 'format', W.FORMAT)
  local count = W.describe(before) and W.number(W.key('node', before), 'count')
    or tonumber(W.call('GET', W.key('last_count', before)))
  local is_behind = count and count < seen
  if was_valid or is_behind or tonumber(before) > W.number(W.world, 'counter') then
    handle_data_loss(lease)
  elseif W.number(W.world, 'run') == 0 then
    W.new_run()
  end
  for _, other in ipairs(earlier) do
    remove_node(other, 'its node lost its lease')
  end
  local has_peers = false
  for _, other in ipairs(anyone.list_nodes()) do
    has_peers = has_peers or other[1][3] == 1
  end
  -- The first node waits for others to join. Otherwise it would get every scene.
  pause_failover(has_peers and 0 or gather)
  local node = W.fresh_number()
  W.call('HSET', W.key('node', node), 'name', name, 'info', info, 'lease', lease, 'capacity', capacity,
    'process', process, 'attempt', attempt, 'snapshots', W.SNAPSHOT_VERSION)
  renew(node, 0, draining)
  for _, template in ipairs(templates) do
    W.call('SADD', W.key('templates', node), template)
    W.add_scene(template, template, 'it has been started')
  end
  if before == '0' then
    W.retry_stopped_scenes()
  end
  return { node, is_new }
end

-- The heartbeat. It renews a node's lease, removes expired nodes and assigns their scenes. Returns
-- the event topics that subscribers want.
function member.beat(node)
  local players, draining, read = W.take(), W.take(), W.take_number()
  renew(node, players, draining)
  W.call('HSET', W.key('node', node), 'spare', W.take())
  W.call('XTRIM', W.key('mail', node), 'MINID', read + 1)
  if W.now >= W.number(W.world, 'calm_until') then
    for _, dead in ipairs(W.call('ZRANGEBYSCORE', W.key('leases'), 0, W.now, 'LIMIT', 0, 8)) do
      remove_node(dead, 'its node was lost')
    end
    W.place_orphans()
  end
  return W.call('ZRANGEBYSCORE', W.key('topics'), W.now, '+inf')
end

-- Removes a node that has shut down. The instances that it still has are destroyed, unless they have snapshots.
function anyone.leave()
  local node = W.take()
  for _, name in ipairs(W.call('SMEMBERS', W.key('hosted', node))) do
    if W.call('HGET', W.key('scene', name), 'template') ~= name and not W.has_snapshot(name) then
      W.call('SREM', W.key('hosted', node), name)
      W.forget_scene(name)
    end
  end
  remove_node(node, 'its node stopped')
  return true
end

function anyone.drain()
  local node = W.take()
  if W.describe(node) then
    W.call('HSET', W.key('node', node), 'draining', 1)
    W.send_message(node, 'drain')
  end
  return true
end
