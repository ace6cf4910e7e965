// Requests to the public API. The cookie signs them.

/** A failure whose message is for the user. It has the fields of the API's errors. */
export class Problem extends Error {
  constructor(body) {
    super(body.detail);
    Object.assign(this, body);
  }
}

export const refusal = (detail) => new Problem({ detail });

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

export const unreachable = () => refusal("The server cannot be reached. Is it still running?");

function answer(status, type, text) {
  if (status < 400) return text ? JSON.parse(text) : null;
  if (status === 401) dispatchEvent(new Event("signed-out"));
  const isOurs = type === "application/problem+json";
  throw new Problem(isOurs ? JSON.parse(text) : { status, detail: `The server answered ${status}.` });
}

async function send(method, path, { query, body, headers, signal = leaving() } = {}) {
  const json = body && { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const lost = (error) => Promise.reject(signal.aborted ? error : unreachable());
  const response = await fetch(apiUrl(path, query), { method, headers, signal, ...json }).catch(lost);
  const read = async () =>
    answer(response.status, response.headers.get("Content-Type"), await response.text().catch(lost));
  return { response, read, lost };
}

export const request = async (...given) => (await send(...given)).read();

/** Resolves to a file's contents, or with `probe` to nothing as soon as the server has agreed to send it. */
export async function fetchFile(path, query, { probe } = {}) {
  const { response, read, lost } = await send("GET", path, { query });
  if (!response.ok) return read();
  return probe ? response.body.cancel() : response.blob().catch(lost);
}

export const get = (path, query) => request("GET", path, { query });
export const post = (path, body, query) => request("POST", path, { body, query });
export const remove = (path, query) => request("DELETE", path, { query });

/** The first thousand of a list, which is as many as a menu can offer. */
export const listOf = async (path, query) => (await get(path, { limit: 1000, ...query })).data;

/** The first `count` of a list that pass a test for which the API has no filter. */
export async function firstOf(path, query, count, passes = () => true) {
  let [found, cursor] = [[], null];
  do {
    const page = await get(path, { ...query, cursor, limit: cursor ? 1000 : Math.min(2 * count, 1000) });
    found.push(...page.data.filter(passes));
    cursor = page.next_cursor;
  } while (cursor && found.length <= count);
  return { data: found.slice(0, count), hasMore: found.length > count };
}

export const unlessGone = (error) => (error.status === 404 ? null : Promise.reject(error));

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

/** Calls `onChange` as a job advances, and resolves to the job once it has ended. `onLost` may come between. */
export function follow(job, onChange, onLost) {
  if (isFinished(job)) return Promise.resolve(job);
  const [events, signal] = [new EventSource(apiUrl(`jobs/${job.id}/events`)), leaving()];
  signal.addEventListener("abort", () => events.close());
  return new Promise((resolve, reject) => {
    events.onmessage = (event) => {
      const latest = JSON.parse(event.data);
      if (!isFinished(latest)) return onChange?.(latest);
      events.close();
      resolve(latest);
    };
    // The browser reconnects by itself unless it was refused.
    events.onerror = () => {
      if (events.readyState !== EventSource.CLOSED) onLost?.();
      else
        reject(
          refusal("The job can no longer be followed. It may have been deleted, or the server may be down."),
        );
    };
  });
}
