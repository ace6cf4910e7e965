// Form fields. A control is a function of { value, set, id } that gives an element; `set(null)` means "left out".

import { fill, h, newId } from "../core/dom.js";
import { itemPicker } from "./item-picker.js";

/** A labelled control that keeps `values[name]` up to date. */
export function field(values, name, label, control, { hint, onChange, wide, keepsEmpty } = {}) {
  const id = newId();
  function set(value) {
    if (value == null || (Array.isArray(value) && !value.length && !keepsEmpty)) delete values[name];
    else values[name] = value;
    element.classList.remove("faulty");
    onChange?.();
  }
  const element = h(
    wide ? ".field.wide" : ".field",
    { "data-name": name },
    h("label", { for: id, id: `${id}-label` }, label),
    control({ value: values[name], set, id }),
    hint && h("small", hint),
  );
  element.querySelectorAll("input, select").forEach((input, at) => (input.dataset.focus ??= `${name} ${at}`));
  return element;
}

export const text =
  (attributes) =>
  ({ value, set, id }) =>
    h("input", { id, value, onchange: ({ target }) => set(target.value || null), ...attributes });

export const number =
  (attributes) =>
  ({ value, set, id }) =>
    h("input", {
      id,
      value,
      type: "number",
      min: 1,
      oninput: ({ target }) => set(target.value ? Number(target.value) : null),
      ...attributes,
    });

// Dividing by 100 would be off in the last digit, and the server takes a threshold exactly as it is written.
const scaled = (value, factor) => (value == null ? null : Number((value * factor).toPrecision(14)));

/** Typed as a percentage, kept as a fraction. */
export const percentage =
  (attributes) =>
  ({ value, set, id }) =>
    h(
      ".unit",
      number({ min: 0, max: 100, step: "any", ...attributes })({
        id,
        value: scaled(value, 100),
        set: (typed) => set(scaled(typed, 0.01)),
      }),
      h("span", "%"),
    );

/** `choices` holds [value, text] pairs. */
export const select =
  (choices, attributes) =>
  ({ value, set, id }) =>
    h(
      "select",
      { id, onchange: ({ target }) => set(choices[target.selectedIndex][0]), ...attributes },
      choices.map(([choice, label]) =>
        h("option", { selected: String(choice) === String(value ?? null) }, label),
      ),
    );

export const checkboxes =
  (choices) =>
  ({ value = [], set, id }) => {
    const onchange = () => set([...element.querySelectorAll(":checked")].map((box) => box.value));
    const box = ([choice, label]) =>
      h(
        "label.choice",
        h("input", { type: "checkbox", value: choice, checked: value.includes(choice) }),
        label,
      );
    const element = h(
      ".row",
      { id, role: "group", "aria-labelledby": id && `${id}-label`, onchange },
      choices.map(box),
    );
    return element;
  };

export const checkbox =
  (label) =>
  ({ value, set, id }) =>
    h(
      "label.choice",
      h("input", {
        id,
        type: "checkbox",
        checked: Boolean(value),
        onchange: ({ target }) => set(target.checked),
      }),
      label,
    );

export const items =
  (scope, placeholder) =>
  ({ value, set, id }) =>
    itemPicker({ scope, items: value, onChange: set, id, placeholder });

export const oneItem =
  (scope) =>
  ({ value, set, id }) =>
    itemPicker({ scope, id, items: [value ?? []].flat(), isSingle: true, onChange: ([item]) => set(item) });

/** A list of whatever `control` edits. Entries left blank are left out. */
export const several =
  (control, noun) =>
  ({ value = [], set, id }) => {
    const entries = (value.length ? value : [null]).map((each) => ({ value: each }));
    const report = () =>
      set(entries.map((each) => each.value).filter((each) => each != null && each.length !== 0));
    const lines = h(".stack.tight");
    function line(each, at) {
      const edit = (changed) => {
        each.value = changed;
        report();
      };
      const drop = () => {
        entries.splice(entries.indexOf(each), 1);
        element.remove();
        report();
      };
      const editor = control({ value: each.value ?? undefined, set: edit, id: at ? undefined : id });
      const element = h(
        ".entry",
        editor,
        h("button.quiet", { type: "button", onclick: drop, "aria-label": `Remove this ${noun}` }, "✕"),
      );
      return element;
    }
    function add() {
      entries.push({ value: null });
      lines.append(line(entries.at(-1), entries.length - 1));
      lines.lastChild.querySelector("input, select").focus();
    }
    return h(
      ".stack.tight",
      fill(lines, entries.map(line)),
      h("button.link", { type: "button", onclick: add }, `Add another ${noun}`),
    );
  };

/** Radio buttons as cards. `choices` maps a value to [title, sentence]. */
export function cards(legend, choices, value, onChoose, selector = ".cards") {
  const name = newId();
  const option = ([choice, [title, sentence]]) =>
    h(
      "label.option",
      h("input", {
        type: "radio",
        name,
        checked: choice === value,
        "data-focus": choice,
        onchange: () => onChoose(choice),
      }),
      h("strong", title),
      h("small", sentence),
    );
  return h(selector, { role: "radiogroup", "aria-label": legend }, Object.entries(choices).map(option));
}
