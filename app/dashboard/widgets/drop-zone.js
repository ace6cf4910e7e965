// Takes files, sends each once, and goes on to the import page.

import { go } from "../core/address.js";
import { leaving, refusal, upload } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { bytes, roundPercent } from "../core/format.js";
import { workspace } from "../core/session.js";
import { action, failure } from "./states.js";

export async function sendFile(file, onProgress, ...signals) {
  const limit = workspace.limits.max_upload_bytes;
  if (file.size > limit)
    throw refusal(
      `“${file.name}” has ${bytes(file.size)}, and the server takes at most ${bytes(limit)}. Gzip may make it fit.`,
    );
  return upload(file, onProgress, AbortSignal.any([...signals, leaving()]));
}

/** By its name. The import page shows what each file was taken for, and lets the user change that. */
function productListAmong(files) {
  const lists = files.filter(({ name }) => /^(product|catalog|sku|article)/i.test(name));
  return files.length > 1 && lists.length === 1 && lists[0];
}

/** `query` is passed on to the import page. */
export function dropZone({ query, offersSample }) {
  const zone = h("section.drop");
  const input = h("input", {
    type: "file",
    hidden: true,
    multiple: true,
    onchange: () => input.files.length && send(...input.files),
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

  function sendOne(file, transfer) {
    const [bar, words] = [
      h("progress", { value: 0, "aria-label": "Upload" }),
      h("p.muted", bytes(file.size)),
    ];
    fill(
      zone,
      h("strong", `Sending ${file.name}`),
      bar,
      words,
      h("button", { onclick: () => transfer.abort() }, "Cancel"),
    );
    function onProgress(share) {
      bar.value = share;
      fill(
        words,
        share < 1 ? `${roundPercent(Math.floor(share * 100) / 100)} of ${bytes(file.size)}` : "Storing it…",
      );
    }
    return sendFile(file, onProgress, transfer.signal);
  }

  async function send(...files) {
    sending?.abort();
    const mine = (sending = new AbortController());
    try {
      const [ids, list] = [[], productListAmong(files)];
      for (const file of files.filter((each) => each !== list)) ids.push((await sendOne(file, mine)).id);
      const table = list && { item_table: (await sendOne(list, mine)).id };
      go("import", { ...query, upload_id: ids[0], further: ids.slice(1), ...table });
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
    if (event.dataTransfer.files.length) send(...event.dataTransfer.files);
  });
  invite();
  return zone;
}
