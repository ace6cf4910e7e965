// Who is signed in.

import { get, request, unreachable } from "./api.js";

export let workspace = null;

export const mayWrite = () => workspace.role === "write";

const isSignedIn = () =>
  fetch("signed-in")
    .then((response) => response.json())
    .catch(() => Promise.reject(unreachable()));

export async function resume() {
  if (!workspace && (await isSignedIn())) workspace = await get("workspace");
  return workspace;
}

/** `secret` is a key, or the token of a sign-in link. */
export async function signIn(secret) {
  await request("POST", "session", { headers: { Authorization: `Bearer ${secret}` } });
  workspace = await get("workspace");
}

export function forget() {
  workspace = null;
}

export async function signOut() {
  await request("DELETE", "session");
  forget();
}
