// Who is signed in.

import { get, request } from "./api.js";

export let workspace = null;

export const mayWrite = () => workspace.role === "write";

export async function resume() {
  if (!workspace && (await (await fetch("signed-in")).json())) workspace = await get("workspace");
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
