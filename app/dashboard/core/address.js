// All that a page shows is in its address, after the #, so a link can be shared and the server logs none of it.

import { withQuery } from "./api.js";

export const link = (path, query) => `#/${withQuery(path, query)}`;

export function go(path, query) {
  location.hash = link(path, query);
}

/** The path, and the query as an array of values for each name. */
export function here() {
  const [, path, search] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  const parameters = new URLSearchParams(search);
  return {
    path,
    query: Object.fromEntries([...parameters.keys()].map((name) => [name, parameters.getAll(name)])),
  };
}

/** Records a change within the page, without loading it again. */
export const remember = (query) => history.replaceState(history.state, "", link(here().path, query));

/** What Back and a reload should bring back, though a shared link should not: a place on the page, say. */
export const kept = () => history.state ?? {};
export const keep = (part) => history.replaceState({ ...kept(), ...part }, "");

export const reload = () => dispatchEvent(new HashChangeEvent("hashchange"));
