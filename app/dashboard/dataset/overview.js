// A dataset by month, segment and category.

import { request } from "../core/api.js";

const asked = new Map();

/** A dataset never changes, so one answer serves every page. */
export function overviewOf(id) {
  if (!asked.has(id)) {
    asked.set(id, request("GET", `datasets/${id}/overview`, { signal: new AbortController().signal }));
    asked.get(id).catch(() => asked.delete(id));
  }
  return asked.get(id);
}
