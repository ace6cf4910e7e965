// What is wrong with a spec, in the form's own words. The server checks all this too, in the API's.

import { exactPercent, whole } from "../core/format.js";
import { THRESHOLDS } from "./threshold.js";

const BUNDLE_LENGTH = { usual: 4, most: 6 };

export function faultOf(spec) {
  const { kind, min_length, alpha = 0.05, samples = 999 } = spec;
  const most = spec.max_length ?? (kind === "bundles" ? BUNDLE_LENGTH.usual : Infinity);
  const wanted = [spec.include_items, spec.itemsets, spec.method && spec.known_itemsets].flat(2);
  const both = spec.exclude_items?.find((item) => wanted.includes(item));
  const thresholds = THRESHOLDS.filter((name) => spec[name] != null);
  const fewest = Math.ceil(Number((1 / alpha).toPrecision(12))) - 1;
  return [
    min_length > most && `“Fewest items” is above “Most items” (${most}), so nothing could be found.`,
    most < 2 && ["rules", "significance", "bundles"].includes(kind) && "“Most items” must be at least 2.",
    kind === "bundles" && most > BUNDLE_LENGTH.most && `A bundle has at most ${BUNDLE_LENGTH.most} items.`,
    both && `“${both}” is asked for, and also left out.`,
    spec.min_support === 0 && "The minimum support must be above 0%.",
    thresholds.length > 1 && "Give one threshold only: a support, a count or a number of rows.",
    !(alpha > 0 && alpha < 1) && "The risk must be above 0% and below 100%.",
    kind === "significance" &&
      samples < fewest &&
      `A risk of ${exactPercent(alpha)} takes at least ${whole(fewest)} samples.`,
    spec.source_job_id &&
      spec.itemsets &&
      "Take the patterns of an earlier job, or name itemsets, but not both.",
    kind === "recount" &&
      !spec.source_job_id &&
      !spec.itemsets &&
      "Choose an earlier job, or name the itemsets to count.",
    ["expand", "recommend"].includes(kind) && !spec.source_job_id && "Choose an earlier job.",
    kind === "contrast" && !spec.group && !spec.target && "Choose what to compare.",
    spec.group && String(spec.group) === String(spec.against) && "The two sides are the same.",
    kind === "contrast" &&
      spec.patterns === "maximal" &&
      !spec.min_support &&
      !spec.min_count &&
      "Maximal itemsets need a minimum support or count.",
  ].find(Boolean);
}
