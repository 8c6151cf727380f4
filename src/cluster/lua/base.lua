-- What the other files share. All of them are joined into one script, this first and main.lua last.
-- docs/cluster.md lists the keys. Times are milliseconds on Valkey's clock.

local W, anyone, member = {}, {}, {}

W.FORMAT = 1
W.call = redis.call
W.world = KEYS[1]

local time = W.call('TIME')
W.now = time[1] * 1000 + math.floor(time[2] / 1000)

local prefix = string.sub(W.world, 1, -#'world' - 1)

function W.key(kind, name)
  return name and prefix .. kind .. ':' .. name or prefix .. kind
end

local taken = 0

-- The next argument, or nil after the last.
function W.take()
  taken = taken + 1
  return ARGV[taken]
end

function W.take_number()
  return tonumber(W.take())
end

function W.number(key, field)
  return tonumber(W.call('HGET', key, field)) or 0
end

-- A node's id or a fence. It goes by the clock, so that none comes twice even after Valkey has lost its data.
function W.fresh_number()
  local number = math.max(W.number(W.world, 'counter') + 1, W.now)
  W.call('HSET', W.world, 'counter', number)
  return number
end

-- Counts something that a node will know to have happened, so that it finds out if Valkey forgets it.
function W.count(node)
  return W.call('HINCRBY', W.key('node', node), 'count', 1)
end

function W.send_message(node, kind, subject, text, fence, last_id)
  W.call('XADD', W.key('mail', node), W.count(node) .. '-0',
    'kind', kind, 'subject', subject or '', 'text', text or '', 'fence', fence or 0, 'last_id', last_id or 0)
end

-- A node's description, and whether it has renewed its lease lately. Nothing for one that has left.
function W.describe(node)
  local fields = W.call('HMGET', W.key('node', node), 'info', 'late_at')
  return fields[1], fields[1] and W.now < tonumber(fields[2])
end

-- As Rust reads a node: its id, its description and whether it answers. The id is 0 if there is none.
function W.node_reply(node)
  local info, answers = W.describe(node or '')
  return { info and tonumber(node) or 0, info or '', answers and 1 or 0 }
end
