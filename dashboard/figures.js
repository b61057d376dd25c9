// The figures above the views. Each gets { data }.
import { Box, count, h, number, place, Quiet } from "./ui.js";

const NEARLY_FULL = 0.9;

export const FIGURES = [Repeats, Memory, Cost];

const Figure = ({ title, children }) => h(Box, { role: "region", "aria-label": title }, h("h2", null, title), children);
const Big = ({ value, rest }) => h("p", null, h("strong", { className: "hsi-big" }, value), ` ${rest}`);
const day = (iso) => new Date(`${iso}T00:00`).toLocaleDateString(undefined, { month: "short", day: "numeric" });

function Repeats({ data }) {
  const title = "You had to repeat yourself";
  const weeks = data.report.repeats;
  if (!weeks.length) return h(Figure, { title }, h(Quiet, null, "Counted week by week, once a run has read your chats."));
  const [now, most] = [weeks.at(-1), Math.max(1, ...weeks.map((week) => week.repeats))];
  const bar = ({ start, chats, repeats }) => {
    const said = `Week of ${day(start)}: ${count(repeats, "time")} in ${count(chats, "chat")}`;
    return h(
      "div",
      { key: start, role: "img", title: said, "aria-label": said },
      chats || repeats ? repeats : "–",
      h("i", { style: { height: `${(2 * repeats) / most}rem` } }),
      h("small", null, day(start)),
    );
  };
  return h(
    Figure,
    { title },
    now.chats || now.repeats
      ? h(Big, { value: count(now.repeats, "time"), rest: `in ${count(now.chats, "chat")} this week, as a model reads it` })
      : h(Quiet, null, "No chat was read this week. Earlier weeks are as a model reads them."),
    h("div", { className: "hsi-weeks" }, weeks.map(bar)),
  );
}

function Memory({ data }) {
  const store = ({ store, used, limit }) => {
    const [name, share] = [place(store), limit ? used / limit : 0];
    const meter = { role: "meter", "aria-label": name, "aria-valuenow": used, "aria-valuemax": limit };
    return h(
      "div",
      { key: store, title: `${number(used)} of ${count(limit, "character")}` },
      h("p", { className: "hsi-split" }, name, h("span", { className: "hsi-quiet" }, `${Math.floor(100 * share)}%`)),
      h(
        "div",
        { className: `hsi-meter ${share >= NEARLY_FULL ? "hsi-full" : ""}`, ...meter },
        h("i", { style: { width: `${Math.min(100, 100 * share)}%` } }),
      ),
    );
  };
  const { stores } = data.report.carried;
  return h(Figure, { title: "Memory used" }, stores.length ? stores.map(store) : h(Quiet, null, "Memory is off."));
}

function Cost({ data }) {
  const { days, runs, usage } = data.cost;
  const failed = data.report.trends.period.last_error;
  return h(
    Figure,
    { title: `Cost, ${days} days` },
    h(Big, { value: number(usage.input_tokens + usage.output_tokens), rest: "tokens" }),
    h(Quiet, null, `${count(usage.calls, "model call")} in ${count(runs, "run")}`),
    failed && h("p", { className: "hsi-alert" }, `The last run failed: ${failed}`),
  );
}
