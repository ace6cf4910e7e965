// Chooses items of a dataset, searched on the server as the user types.

import { get } from "../core/api.js";
import { fill, h, newId } from "../core/dom.js";
import { whole } from "../core/format.js";
import { overviewOf } from "../dataset/overview.js";
import { toast } from "./states.js";

const SUGGESTIONS = 8;

/** At a `level`, the values of that category column are the items. */
async function matching({ dataset_id, level }, text) {
  if (!level) return (await get(`datasets/${dataset_id}/items`, { search: text, limit: 200 })).data;
  return (await overviewOf(dataset_id)).by_category[level].data
    .filter(({ value }) => value.toLowerCase().includes(text.toLowerCase()))
    .map(({ value, count }) => ({ item: value, key: value, count }));
}

/** `scope` is { dataset_id, level }. With none it takes whatever is typed, and `split` may make that several items. */
export function itemPicker({
  scope,
  items = [],
  onChange,
  label,
  id,
  isSingle,
  split = (text) => [text],
  placeholder = "Search items",
}) {
  const chosen = h("span.chosen");
  const list = h("ul.suggestions", {
    role: "listbox",
    id: newId(),
    hidden: true,
    onmousedown: (event) => event.preventDefault(),
  });
  const input = h("input", {
    id,
    placeholder,
    role: "combobox",
    autocomplete: "off",
    maxlength: 200,
    "aria-label": label,
    "aria-controls": list.id,
    "aria-expanded": false,
    oninput: search,
    onclick: search,
    onblur: leave,
    onkeydown,
  });
  let [found, active, searching] = [[], 0, null];

  function draw() {
    const chip = (item) =>
      h(
        "span.chip",
        h("bdi", item),
        h(
          "button",
          {
            type: "button",
            "aria-label": `Remove ${item}`,
            onclick: () => change(items.filter((other) => other !== item)),
          },
          "×",
        ),
      );
    fill(chosen, items.map(chip));
  }

  function change(changed) {
    items = changed;
    draw();
    onChange(items);
  }

  function choose(item) {
    input.value = "";
    show(false);
    const more = [...new Set([...items, ...split(item).filter(Boolean)])];
    if (more.length > items.length) change(isSingle ? more.slice(-1) : more);
  }

  function show(isOpen) {
    list.hidden = !isOpen;
    input.ariaExpanded = isOpen;
    input.setAttribute("aria-activedescendant", isOpen && found.length ? `${list.id}-${active}` : "");
    const option = ({ item, count }, at) =>
      h(
        "li",
        {
          role: "option",
          id: `${list.id}-${at}`,
          "aria-selected": at === active,
          onclick: () => choose(item),
        },
        h("bdi", item),
        h("small", whole(count)),
      );
    fill(list, found.length ? found.map(option) : h("li.muted", "No item matches"));
  }

  function search() {
    if (!scope) return;
    const text = input.value.trim();
    const mine = (searching = matching(scope, text).then(
      (data) => {
        if (searching !== mine) return;
        // An exact match goes first, or a rare "tea" could not be chosen among commoner teapots.
        const isExact = (each) =>
          [each.item, each.key].some((name) => name.toLowerCase() === text.toLowerCase());
        found = data
          .filter(({ item }) => !items.includes(item))
          .sort((a, b) => isExact(b) - isExact(a))
          .slice(0, SUGGESTIONS);
        active = 0;
        show(document.activeElement === input && input.value.trim() === text);
      },
      (error) => error.name === "AbortError" || toast(error),
    ));
  }

  /** Text left in the box would look chosen and not be. */
  function leave() {
    if (!document.hasFocus()) return; // only gone to another window
    const text = input.value.trim();
    const exact = found.find(({ item }) => item.toLowerCase() === text.toLowerCase());
    choose(exact?.item ?? text);
  }

  async function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      if (list.hidden) return search();
      active = (active + step + found.length) % found.length;
      show(true);
    } else if (event.key === "Enter" && (input.value || !list.hidden)) {
      event.preventDefault();
      await searching;
      choose(found[active]?.item ?? input.value.trim());
    } else if (event.key === "Escape" && !list.hidden) {
      event.preventDefault();
      show(false);
    } else if (event.key === "Backspace" && !input.value && items.length) {
      change(items.slice(0, -1));
    }
  }

  draw();
  return h(".picker", chosen, input, list);
}
