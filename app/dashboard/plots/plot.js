// Plotly, loaded on first use and dressed in the page's colours.

import { leaving, refusal } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { failure } from "../widgets/states.js";

let library;

const loadPlotly = () =>
  (library ??= new Promise((resolve, reject) => {
    function onerror() {
      library = null;
      reject(refusal("The plotting script could not be loaded."));
    }
    document.head.append(
      h("script", { src: "assets/plotly/plotly.min.js", onload: () => resolve(window.Plotly), onerror }),
    );
  }));

/** Plotly reads some HTML tags in its text, links among them. */
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** Hover labels do not wrap by themselves, and a name that is cut may read like another. */
const wrapped = (line) => line.match(/.{1,44}(?:\s|$)|.{1,44}/gsu) ?? [];

/** Lines of hover text. Users' text reaches Plotly only through here. */
export const hover = (...lines) => lines.flatMap(wrapped).map(plain).join("<br>");

export const nameOf = (row) => row.items ?? [...row.antecedent, ...row.consequent.map((item) => `→ ${item}`)];

function palette() {
  const style = getComputedStyle(document.documentElement);
  const names = ["ink", "muted", "faint", "line", "surface", "accent", "pale", "cool", "good", "warn", "bad"];
  return {
    font: style.fontFamily,
    ...Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`)])),
  };
}

function dressed({ x, y, ...layout }, colours) {
  const axis = ({ title, ...rest }) => ({
    title: { text: title, standoff: 10, font: { size: 12 } },
    gridcolor: colours.line,
    ticklabelstandoff: 4,
    zeroline: false,
    automargin: true,
    fixedrange: true,
    ...rest,
  });
  return {
    xaxis: axis(x),
    yaxis: axis(y),
    margin: { t: 8, r: 12, b: 40, l: 48 },
    font: { family: colours.font, size: 12, color: colours.muted },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    showlegend: false,
    // A click would hide points that the caption counts.
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", itemclick: false, itemdoubleclick: false },
    hovermode: "closest",
    hoverlabel: {
      bgcolor: colours.surface,
      bordercolor: colours.faint,
      align: "left",
      font: { family: colours.font, color: colours.ink },
    },
    ...layout,
  };
}

/** A logarithmic axis with round ticks, however many powers of ten the values span. */
export function logAxis(title, values, tickformat = ",.3~r") {
  const positive = values.filter((value) => value > 0);
  const span = Math.log10(Math.max(...positive) / Math.min(...positive));
  if (span === 0) return { title, tickformat, range: [0, 2 * positive[0]] }; // Plotly would go below zero
  return span < 1
    ? { title, tickformat }
    : { title, tickformat, type: "log", dtick: span < 2.2 ? "D2" : Math.ceil(span / 6) };
}

/** `describe(colours)` gives { traces, x, y, ...layout }. The element's `redraw()` calls it again. */
export function plot(label, describe, onPick) {
  const element = h(onPick ? ".plot.pickable" : ".plot", { role: "img", "aria-label": label });
  let isListening = false;
  element.redraw = async () => {
    const Plotly = await loadPlotly().catch((error) => void fill(element, failure(error)));
    if (!Plotly || !element.clientWidth) return;
    const colours = palette();
    const { traces, ...layout } = describe(colours);
    const size = { width: element.clientWidth, height: element.clientHeight };
    await Plotly.react(
      element,
      traces.map((trace) => ({ hoverinfo: "text", ...trace })),
      { ...dressed(layout, colours), ...size },
      { displayModeBar: false },
    );
    if (onPick && !isListening)
      element.on(
        "plotly_click",
        ({ points }) => points[0].customdata != null && onPick(points[0].customdata),
      );
    isListening = true;
  };
  // The first draw comes from here too, once the element is in the page and has a size.
  const sizes = new ResizeObserver(element.redraw);
  sizes.observe(element);
  addEventListener("theme", element.redraw, { signal: leaving() });
  leaving().addEventListener("abort", () => sizes.disconnect());
  return element;
}

/** A plot with its title, and a caption that says what it shows. */
export const figure = (title, drawing, caption) =>
  h("figure.card", h("h2", title), drawing, h("figcaption", caption));
