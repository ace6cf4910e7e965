// The requests behind a page, as commands for a POSIX shell.

import { apiUrl } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { dialog } from "./overlays.js";

/** Inside single quotes a shell reads everything as it is, but the quote itself. */
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function curl({ path, query, body, save }) {
  const lines = [
    `curl ${save ? "-fOJ " : ""}${quoted(apiUrl(path, query))}`,
    '-H "Authorization: Bearer $ITEMSMITH_API_KEY"',
  ];
  if (body) lines.push("-H 'Content-Type: application/json'", `-d ${quoted(JSON.stringify(body))}`);
  return lines.join(" \\\n  ");
}

function command(request) {
  const text = h("pre", { tabindex: 0, "aria-label": request.title }, curl(request));
  function copy({ target }) {
    getSelection().selectAllChildren(text);
    // The clipboard API is missing on plain HTTP, which shared servers often use.
    if (document.execCommand("copy")) fill(target, "Copied");
  }
  return h(
    ".stack.tight",
    h(".spread", h("h3", request.title), h("button", { onclick: copy }, "Copy")),
    text,
  );
}

/** A request is { title, path, query, body, save }. */
export const showCurl = (...requests) =>
  dialog(
    "dialog.broad",
    "Copy as curl",
    h("p.muted", "Set ", h("code", "ITEMSMITH_API_KEY"), " to your key first. The commands never hold it."),
    requests.filter(Boolean).map(command),
  );
