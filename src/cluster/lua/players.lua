-- Which node has each player. A player's lease is stored under the key `seat:NUMBER`. Its `serial`
-- is different for each visit to a node, so that a late message about an earlier visit changes
-- nothing. The serial is 0 while the player is in that node's incoming messages.

-- How long players can still resume after their node is gone.
W.PLAYER_LEASE_LIFE = 120000

local function assign_player(number, node, serial)
  local key = W.key('seat', number)
  W.call('HSET', key, 'node', node, 'serial', serial)
  W.call('PERSIST', key)
  W.call('SADD', W.key('seated', node), number)
end

local function holder(number)
  local fields = W.call('HMGET', W.key('seat', number), 'node', 'serial')
  return fields[1], tonumber(fields[2])
end

local function keep_ticket(ticket, entrant, life)
  return W.call('SET', W.key('ticket', ticket), entrant, 'PX', life)
end

function anyone.issue_ticket()
  return keep_ticket(W.take(), W.take(), W.take())
end

function anyone.find_seat()
  local fields = W.call('HMGET', W.key('seat', W.take()), 'node', 'serial', 'who', 'tokens')
  return fields[1] and { W.node_reply(fields[1]), fields[2] == '0' and 1 or 0, fields[3] or '', fields[4] or '' }
end

function member.take_seat(node)
  local number, serial, who = W.take(), W.take_number(), W.take()
  local owner, before = holder(number)
  if owner == node and (before == 0 or before > serial) or owner and owner ~= node and W.describe(owner) then
    return 0
  end
  assign_player(number, node, serial)
  W.call('HSET', W.key('seat', number), 'who', who)
  return 1
end

function W.update_player_lease(node, number, serial, tokens)
  local owner, before = holder(number)
  if owner == node and before <= serial then
    W.call('HSET', W.key('seat', number), 'serial', serial)
    if tokens ~= '' then
      W.call('HSET', W.key('seat', number), 'tokens', tokens)
    end
  end
end

function W.free_player_lease(node, number, serial)
  local owner, now = holder(number)
  if owner == node and now == serial then
    W.call('DEL', W.key('seat', number))
    W.call('SREM', W.key('seated', node), number)
  end
end

-- Makes a player's lease like one whose node is gone.
function W.abandon_player(node, number, serial)
  local owner, now = holder(number)
  if owner and owner == node and now <= serial then
    W.call('HSET', W.key('seat', number), 'node', 0)
    W.call('PEXPIRE', W.key('seat', number), W.PLAYER_LEASE_LIFE)
    W.call('SREM', W.key('seated', node), number)
  end
end

function W.adopt_player(node, number, serial, is_carried)
  local owner, before = holder(number)
  local is_own = owner == node and (before == serial or before == 0 and is_carried)
  if not is_own and (not owner or W.describe(owner)) then
    return false
  end
  assign_player(number, node, serial)
  return W.call('HGET', W.key('seat', number), 'tokens') or ''
end

function W.pass_player(from, to, number, ticket, entrant, life)
  W.call('SREM', W.key('seated', from), number)
  assign_player(number, to, 0)
  if ticket ~= '' then
    keep_ticket(ticket, entrant, life)
  end
end

-- Sends a player to a scene's node, if that node is responding. Returns the node, or false if there
-- is no such scene.
function W.send_player(node, number, scene, parcel, ticket, entrant, life)
  local fields = W.call('HMGET', W.key('scene', scene), 'template', 'node')
  local to = W.node_reply(fields[2])
  if to[3] == 1 then
    W.pass_player(node, fields[2], number, ticket, entrant, life)
    W.send_message(fields[2], 'player', number, parcel)
  end
  return fields[1] and to
end
