// Takes a file, sends it once, and goes on to the import page.

import { go } from "../core/address.js";
import { leaving, upload } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { bytes, roundPercent } from "../core/format.js";
import { workspace } from "../core/session.js";
import { action, failure } from "./states.js";

/** `query` is passed on to the import page. */
export function dropZone({ query, offersSample } = {}) {
  const zone = h("section.drop");
  const input = h("input", {
    type: "file",
    hidden: true,
    onchange: () => input.files[0] && send(input.files[0]),
  });
  let sending = null;

  function invite(error) {
    input.value = "";
    const sendSample = async () =>
      send(new File([await (await fetch("assets/sample.csv")).blob()], "Sample orders"));
    fill(
      zone,
      h("strong", "Drop a file of transactions here"),
      h("p.muted", "Order lines, baskets or a table, as CSV, Excel, Parquet, JSON or ARFF. Gzip is fine."),
      h(
        ".row",
        h("button.primary", { onclick: () => input.click() }, "Choose a file"),
        offersSample && action("button", "Try the sample data", sendSample),
      ),
      input,
      error && error.name !== "AbortError" && failure(error),
    );
  }

  async function send(file) {
    const limit = workspace.limits.max_upload_bytes;
    if (file.size > limit)
      return invite(
        new Error(
          `This file has ${bytes(file.size)}, and the server takes at most ${bytes(limit)}. Gzip may make it fit.`,
        ),
      );
    sending?.abort();
    const mine = (sending = new AbortController());
    const [bar, words] = [
      h("progress", { value: 0, "aria-label": "Upload" }),
      h("p.muted", bytes(file.size)),
    ];
    fill(
      zone,
      h("strong", `Sending ${file.name}`),
      bar,
      words,
      h("button", { onclick: () => mine.abort() }, "Cancel"),
    );
    function onProgress(share) {
      bar.value = share;
      fill(
        words,
        share < 1 ? `${roundPercent(Math.floor(share * 100) / 100)} of ${bytes(file.size)}` : "Storing it…",
      );
    }
    try {
      const sent = await upload(file, onProgress, AbortSignal.any([mine.signal, leaving()]));
      go("import", { ...query, upload_id: sent.id });
    } catch (error) {
      if (sending === mine) invite(error);
    }
  }

  // The whole window takes the file: a near miss would otherwise make the browser open it.
  const on = (type, listener) => addEventListener(type, listener, { signal: leaving() });
  on("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("over");
  });
  on("dragleave", () => zone.classList.remove("over"));
  on("drop", (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    if (event.dataTransfer.files[0]) send(event.dataTransfer.files[0]);
  });
  invite();
  return zone;
}
