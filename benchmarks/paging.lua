-- For wrk: readers that each page on from a place of their own, every second one in another order.

local path, rows, readers, sent = nil, 0, 0, 0

function init(arguments)
  path, rows, readers = wrk.path, tonumber(arguments[1]), tonumber(arguments[2])
end

function request()
  local reader, page = sent % readers, math.floor(sent / readers)
  local offset = (math.floor(rows * reader / readers) + 100 * page) % (rows - 100)
  sent = sent + 1
  return wrk.format("GET", path .. "?offset=" .. offset .. (reader % 2 == 1 and "&sort=-length" or ""))
end

-- The last line of the output: requests a second, the median and p99 in seconds, and failures.
function done(summary, latency)
  local errors = summary.errors
  local failures = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  local rate = summary.requests / summary.duration * 1e6
  print(rate, latency:percentile(50) / 1e6, latency:percentile(99) / 1e6, failures)
end
