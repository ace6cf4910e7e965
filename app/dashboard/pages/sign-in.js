// Asks for a key. The address stays as it is, so a shared link opens afterwards.

import { reload } from "../core/address.js";
import { h } from "../core/dom.js";
import { signIn } from "../core/session.js";
import { heading } from "../widgets/layout.js";
import { form, notice } from "../widgets/states.js";

export function signInPage(refusal) {
  const key = h("input", {
    id: "key",
    type: "password",
    required: true,
    autofocus: true,
    autocomplete: "current-password",
    pattern: "\\s*[!-~]+\\s*",
    title: "A key has no spaces or accents.",
    placeholder: "ism_…",
  });
  const layOut = (button, error) => [
    heading("Sign in", { subtitle: "Find what goes together in your transactions." }),
    refusal && notice("info", refusal),
    h(".field", h("label", { for: "key" }, "API key"), key),
    error,
    button,
    h(
      "small",
      h("code", "itemsmith serve"),
      " prints a link that signs you in, and keeps the first key in ",
      h("code", "api-key"),
      " in its data folder. On a shared server, ask its operator for a key.",
    ),
  ];
  return h(
    "section.card.narrow",
    form("Sign in", () => signIn(key.value.trim()).then(reload), layOut),
  );
}
