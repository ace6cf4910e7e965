// The uploads that the server still keeps, whether or not they became datasets.

import { link } from "../core/address.js";
import { listOf, remove } from "../core/api.js";
import { h } from "../core/dom.js";
import { bytes, moment, plural } from "../core/format.js";
import { badge, fold, table } from "../widgets/layout.js";
import { action, region } from "../widgets/states.js";

export function keptFiles() {
  const columns = [
    {
      label: "File",
      cell: ({ id, name, refused_at }) => [
        h("a", { href: link("import", { upload_id: id }) }, name ?? "Untitled"),
        " ",
        refused_at && badge("Not readable", "bad"),
      ],
    },
    { label: "Size", minor: true, numeric: true, cell: (file) => bytes(file.size_bytes) },
    { label: "Kept until", minor: true, numeric: true, cell: (file) => moment(file.expires_at) },
    {
      label: "",
      numeric: true,
      cell: ({ id }) => action("button.quiet", "Remove", () => remove(`uploads/${id}`).then(list.refresh)),
    },
  ];
  const list = region(async () => {
    const files = await listOf("uploads");
    return (
      files.length > 0 &&
      fold(
        `${plural(files.length, "uploaded file")} still on the server`,
        Boolean(list.querySelector("[open]")),
        h(
          "p.muted",
          "A file is kept for a day, so that it can be read again. Removing it leaves its datasets as they are.",
        ),
        table(columns, files),
      )
    );
  });
  return list;
}
