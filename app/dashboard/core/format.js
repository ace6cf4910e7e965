// Numbers and times as people read them.

const formatter = (options) => {
  const format = new Intl.NumberFormat("en-US", options);
  return (value) => (value == null ? "–" : format.format(value));
};

export const whole = formatter({ maximumFractionDigits: 0 });
const threeDigitPercent = formatter({
  style: "percent",
  minimumSignificantDigits: 3,
  maximumSignificantDigits: 3,
});
const briefPercent = formatter({ style: "percent", maximumSignificantDigits: 3 });
export const brief = formatter({ maximumSignificantDigits: 3 });
const threeDigits = formatter({ minimumSignificantDigits: 3, maximumSignificantDigits: 3 });

export const exactPercent = formatter({ style: "percent", maximumSignificantDigits: 12 });
const justShort = formatter({ style: "percent", maximumFractionDigits: 2, roundingMode: "floor" });

/** "100%" means every one, so nothing is rounded up to it. */
export const percent = (share) =>
  share > 0.999 || share === 0 ? justShort(share) : threeDigitPercent(share);
export const roundPercent = (share) => (share > 0.999 ? justShort(share) : briefPercent(share));

const cents = formatter({ minimumFractionDigits: 2, maximumFractionDigits: 2 });

/** A file does not say its currency, so none is shown. */
export const money = (amount) => (Math.abs(amount) >= 100 ? whole(amount) : cents(amount));

export function measure(value) {
  if (value && Math.abs(value) < 1e-4) return value.toExponential(1);
  return Math.abs(value) >= 100 ? whole(value) : threeDigits(value);
}

export const plural = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

export function bytes(count) {
  const power = Math.min(Math.floor(Math.log10(count || 1) / 3), 4);
  return `${brief(count / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export function duration(seconds) {
  if (seconds < 1) return `${whole(Math.max(seconds * 1000, 1))} ms`;
  if (seconds < 90) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return seconds < 5400 ? `${whole(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export const moment = (time) =>
  new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

/** "2025-12" gives "Dec 2025", and "2025-12-01" gives "1 Dec 2025". */
export function calendar(date) {
  const parts = {
    day: date.length > 7 ? "numeric" : undefined,
    month: date.length > 4 ? "short" : undefined,
  };
  return new Date(date.slice(0, 10)).toLocaleDateString("en-GB", {
    ...parts,
    year: "numeric",
    timeZone: "UTC",
  });
}

export const quoted = (text) => `“${text}”`;

export const listed = (texts) => new Intl.ListFormat("en-GB").format(texts);

/** `zhangs_metric` gives "Zhangs metric". */
export const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

/** Cuts the middle, since related products differ as often at the end of their names as at the start. */
export function shortened(text, most) {
  const [letters, half] = [[...text], Math.floor((most - 1) / 2)];
  return letters.length > most ? [...letters.slice(0, half), "…", ...letters.slice(-half)].join("") : text;
}
