// Requests to the public API. The cookie signs them.

export class Problem extends Error {
  constructor(body) {
    super(body.detail);
    Object.assign(this, body);
  }
}

let page = new AbortController();

/** Aborts when the user goes to another page, and with it every request that the page began. */
export const leaving = () => page.signal;

export function leavePage() {
  page.abort();
  page = new AbortController();
}

/** An array repeats its parameter, and null leaves it out. */
export function withQuery(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  const text = new URLSearchParams(pairs.filter(([, value]) => value != null)).toString();
  return text ? `${path}?${text}` : path;
}

export const apiUrl = (path, query) => new URL(withQuery(`v1/${path}`, query), document.baseURI).href;

const unreachable = () => new Problem({ detail: "The server cannot be reached. Is it still running?" });

function answer(status, type, text) {
  if (status < 400) return text ? JSON.parse(text) : null;
  if (status === 401) dispatchEvent(new Event("signed-out"));
  const isOurs = type === "application/problem+json";
  throw new Problem(isOurs ? JSON.parse(text) : { status, detail: `The server answered ${status}.` });
}

export async function request(method, path, { query, body, headers, signal = leaving() } = {}) {
  const json = body && { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const response = await fetch(apiUrl(path, query), { method, headers, signal, ...json }).catch((error) => {
    throw signal.aborted ? error : unreachable();
  });
  return answer(response.status, response.headers.get("Content-Type"), await response.text());
}

export const get = (path, query) => request("GET", path, { query });
export const post = (path, body, query) => request("POST", path, { body, query });
export const remove = (path, query) => request("DELETE", path, { query });

/** The first thousand of a list, which is as many as a menu can offer. */
export const listOf = async (path, query) => (await get(path, { limit: 1000, ...query })).data;

/** Sends a file by XMLHttpRequest, since fetch does not tell how far an upload has got. */
export async function upload(file, onProgress, signal) {
  const transfer = new XMLHttpRequest();
  transfer.open("POST", apiUrl("uploads", { name: file.name }));
  transfer.upload.onprogress = (event) => onProgress(event.loaded / event.total);
  signal.addEventListener("abort", () => transfer.abort());
  await new Promise((resolve) => {
    transfer.onloadend = resolve;
    transfer.send(file);
  });
  signal.throwIfAborted();
  if (!transfer.status) throw unreachable();
  return answer(transfer.status, transfer.getResponseHeader("Content-Type"), transfer.responseText);
}

export const isFinished = (job) => job.finished_at !== null;

/** Calls `onChange` as a job advances, and resolves to the job once it has ended. */
export function follow(job, onChange) {
  if (isFinished(job)) return Promise.resolve(job);
  const [events, signal] = [new EventSource(apiUrl(`jobs/${job.id}/events`)), leaving()];
  signal.addEventListener("abort", () => events.close());
  return new Promise((resolve, reject) => {
    events.onmessage = (event) => {
      const latest = JSON.parse(event.data);
      if (!isFinished(latest)) return onChange(latest);
      events.close();
      resolve(latest);
    };
    // The browser reconnects by itself unless it was refused.
    events.onerror = () => {
      if (events.readyState === EventSource.CLOSED) {
        reject(new Problem({ detail: "The job can no longer be followed. It may have been deleted." }));
      }
    };
  });
}
