// Dialogs and menus, on the browser's own elements, which bring focus handling and Escape.

import { reload } from "../core/address.js";
import { leaving, request } from "../core/api.js";
import { fill, h, newId } from "../core/dom.js";
import { action, form, region } from "./states.js";

const ROOM_FOR_A_MENU = 330; // pixels, in either direction

export function dialog(selector, title, ...contents) {
  const id = newId();
  const close = () => element.close();
  const element = h(
    selector,
    {
      "aria-labelledby": id,
      onclose: () => element.remove(),
      onmousedown: (event) => event.target === element && close(),
    },
    h(
      ".stack",
      h(
        "header.spread",
        h("h2", { id }, title),
        h("button.quiet", { onclick: close, "aria-label": "Close" }, "✕"),
      ),
      ...contents,
    ),
  );
  leaving().addEventListener("abort", close);
  document.body.append(element);
  element.showModal();
  element.querySelector("input")?.focus();
  return element;
}

export function confirmDelete(what, consequence, work) {
  const keep = h("button", { onclick: () => element.close() }, "Keep it");
  const element = dialog(
    "dialog",
    `Delete ${what}?`,
    consequence,
    h(".row", action("button.danger", "Delete", work), keep),
  );
}

/** `path` is that of a job or a dataset. */
export function askForName(name, path) {
  const input = h("input", { value: name, maxlength: 200, required: true, "aria-label": "Name" });
  dialog(
    "dialog",
    "Rename",
    form(
      "Save",
      () => request("PATCH", path, { body: { name: input.value.trim() } }).then(reload),
      (button, error) => [input, error, h(".row", button)],
    ),
  );
  input.select();
}

/** `entries` gives the links and buttons, or a promise of them, each time the menu opens. */
export function menu(label, entries, selector = "button") {
  const panel = h(".menu", { popover: "auto", id: newId() });
  const button = h(`${selector}.opens`, { type: "button", popovertarget: panel.id }, label);
  panel.addEventListener("beforetoggle", (event) => {
    if (event.newState !== "open") return;
    fill(
      panel,
      region(async () => entries()),
    );
    const { left, right, top, bottom } = button.getBoundingClientRect();
    const width = document.documentElement.clientWidth;
    const [fromLeft, fromRight] =
      left > width / 2
        ? ["auto", `${width - right}px`]
        : [`${Math.max(Math.min(left, width - ROOM_FOR_A_MENU), 0)}px`, "auto"];
    const opensUp = innerHeight - bottom < ROOM_FOR_A_MENU && top > innerHeight - bottom;
    panel.style.inset = `${scrollY + (opensUp ? top - 4 : bottom + 4)}px ${fromRight} auto ${fromLeft}`;
    panel.style.translate = opensUp ? "0 -100%" : "none";
    panel.style.maxHeight = `${(opensUp ? top : innerHeight - bottom) - 16}px`;
  });
  panel.addEventListener("click", (event) => event.target.closest("a, .closes") && panel.hidePopover());
  return [button, panel];
}

export const entry = (title, hint) => [h("span", title), hint && h("small", hint)];
