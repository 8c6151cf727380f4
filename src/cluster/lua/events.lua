-- The one stream of all nodes' events. An entry's id is the sequence number of its last event.

-- The bytes that an entry uses in addition to its events.
local ENTRY_BYTES = 64

-- Invalidates every subscriber's cursor, because events may be missing.
function W.new_run()
  W.call('HSET', W.world, 'run', W.fresh_number())
  W.add_events(1, '', math.huge)
end

function W.add_events(count, events, max_bytes)
  local key, last = W.key('events'), W.call('HINCRBY', W.world, 'sequence', count)
  local run = W.call('HGET', W.world, 'run')
  W.call('XADD', key, last .. '-0', 'run', run, 'first', last - count + 1, 'events', events)
  local bytes = W.call('HINCRBY', W.world, 'event_bytes', ENTRY_BYTES + #events)
  while bytes > max_bytes and W.call('XLEN', key) > 1 do
    local oldest = W.call('XRANGE', key, '-', '+', 'COUNT', 1)[1]
    W.call('XTRIM', key, 'MINID', string.match(oldest[1], '%d+') + 1)
    bytes = W.call('HINCRBY', W.world, 'event_bytes', -ENTRY_BYTES - #oldest[2][6])
  end
  return last
end

-- Asks the nodes to publish the events of some topics for a limited time. Returns the run, the last
-- sequence number, the sequence number from which no event of these topics is missing, and how long
-- ago the newest of the topics was first requested.
function anyone.want_events()
  local life, since, age, mark = W.take_number(), 0, W.now, nil
  if W.number(W.world, 'run') == 0 then
    W.new_run()
  end
  local oldest = W.call('XRANGE', W.key('events'), '-', '+', 'COUNT', 1)[1]
  since = oldest and oldest[2][4] - 1 or since
  for topic in W.take do
    if (tonumber(W.call('ZSCORE', W.key('topics'), topic)) or 0) < W.now then
      mark = mark or W.add_events(1, '', math.huge)
      W.call('HSET', W.key('wanted'), 'since:' .. topic, mark, 'at:' .. topic, W.now)
    end
    W.call('ZADD', W.key('topics'), W.now + life, topic)
    since = math.max(since, W.number(W.key('wanted'), 'since:' .. topic))
    age = math.min(age, W.now - W.number(W.key('wanted'), 'at:' .. topic))
  end
  return { W.number(W.world, 'run'), W.number(W.world, 'sequence'), since, math.max(age, 0) }
end
