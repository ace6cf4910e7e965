-- For wrk, with a thread for each client, so that each waits for one page before it asks for the next.
-- Every second client reads in another order. Each pages "on" from a place of its own, or at "random".
-- Clients that are "apart" page at random too, but each under a filter of its own, which all rows pass.

local clients = 0

function setup(thread)
  thread:set("client", clients)
  clients = clients + 1
end

local rows, manner, offset

function init(arguments)
  rows, manner = tonumber(arguments[1]), arguments[3]
  offset = math.floor(rows * client / tonumber(arguments[2]))
  math.randomseed(client)
end

function request()
  offset = (manner == "on" and offset + 100 or math.random(rows)) % (rows - 100)
  local listing = manner == "apart" and "&min_count=" .. client or client % 2 == 1 and "&sort=-length" or ""
  return wrk.format("GET", wrk.path .. "?offset=" .. offset .. listing)
end

-- The last line of the output: requests a second, the median and p99 in seconds, and failures.
function done(summary, latency)
  local errors = summary.errors
  local failures = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  local rate = summary.requests / summary.duration * 1e6
  print(rate, latency:percentile(50) / 1e6, latency:percentile(99) / 1e6, failures)
end
