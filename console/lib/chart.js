/** @import { Period } from "../types.js" */
import { el } from "./dom.js";

const STEPS = [1, 2, 3, 4, 6, 8, 10];

/**
 * The top of the axis: a round, even number, so that its half is round too.
 * @param {number} largest
 */
function roundUp(largest) {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(largest, 1)));
  const tops = STEPS.map((step) => step * magnitude);
  return tops.find((top) => top >= largest && top % 2 === 0) ?? largest;
}

/**
 * Stacked bars, one for each period. The labels are HTML so that they keep their size at any width.
 * @param {Period[]} periods
 * @param {object} options
 * @param {string} options.label What a screen reader says for the picture.
 * @param {[style: string, value: (period: Period) => number][]} options.layers From the bottom up.
 * @param {(value: number) => string} options.formatValue
 * @param {(period: Period) => string} options.formatTime
 * @param {(period: Period) => string} options.describe
 */
export function barChart(periods, { label, layers, formatValue, formatTime, describe }) {
  const totals = periods.map((period) => layers.reduce((sum, [, value]) => sum + value(period), 0));
  const top = roundUp(Math.max(...totals));
  const bars = periods.map((period, index) => {
    let y = 100;
    const parts = layers.map(([style, value]) => {
      // The floor keeps one failure among thousands of successes in sight.
      const height = value(period) && Math.max((value(period) / top) * 100, 1);
      y -= height;
      return el("rect", { class: style, x: index + 0.15, width: 0.7, y, height });
    });
    const column = el("rect", { class: "column", x: index, width: 1, y: 0, height: 100 });
    return el("g", {}, el("title", {}, `${formatTime(period)}: ${describe(period)}`), column, parts);
  });
  const values = [top, top / 2, 0].map((value) => el("span", {}, formatValue(value)));
  const times = [periods[0], periods[periods.length >> 1], periods.at(-1)].map(
    (period) => period && el("span", {}, formatTime(period)),
  );
  return el(
    "div",
    { class: "chart", role: "img", "aria-label": label },
    el("div", { class: "values" }, values),
    el("svg", { viewBox: `0 0 ${periods.length} 100`, preserveAspectRatio: "none", "aria-hidden": "true" }, bars),
    el("div", { class: "times" }, times),
  );
}
