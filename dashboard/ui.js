// Small parts that every view shares. Text only ever becomes a React child, never markup.
export const { React, components } = window.__HERMES_PLUGIN_SDK__;
export const { createElement: h, useState, useEffect, useMemo, useRef } = React;
const { Badge, Button, Card } = components;

const PAGE = 20;
const DIFF_LINES = 14;
const PLACES = { memory: "MEMORY.md", user: "USER.md", external: "external memory" };
const TONES = { held: "success", new: "warning", recurred: "warning", blocked: "warning" };

export const place = (target) => PLACES[target] ?? target.replace(/^skill:/, "");
export const number = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const when = (at) => new Date(at * 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const Box = ({ className = "", ...rest }) => h(Card, { className: `hsi-box ${className}`, ...rest });
export const Row = (props) => h("div", { className: "hsi-row", ...props });
export const Quiet = (props) => h("p", { className: "hsi-quiet", ...props });
export const Empty = (props) => h("p", { className: "hsi-empty", ...props });
export const Alert = (props) => h("div", { className: "hsi-alert", role: "alert", ...props });
export const Quote = (props) => h("blockquote", { dir: "auto", ...props });
export const Tag = ({ name }) => h(Badge, { tone: TONES[name] ?? "outline", className: "hsi-tag" }, name);
export const Action = ({ primary, ...rest }) => h(Button, { type: "button", size: "sm", outlined: !primary, ...rest });

export function Paged({ items, show }) {
  const [most, setMost] = useState(PAGE);
  return h(
    "div",
    { className: "hsi-stack" },
    items.slice(0, most).map(show),
    items.length > most &&
      h(
        Row,
        null,
        h(Action, { onClick: () => setMost(most + 2 * PAGE) }, "Show more"),
        h(Quiet, null, `${number(most)} of ${number(items.length)} shown`),
      ),
  );
}

// A hunk's header says how many lines follow, so a line of the user's that looks like a header is never taken for one.
function diffLines(diff) {
  const lines = [];
  let left = 0;
  let file = "";
  for (const text of diff.split("\n")) {
    const hunk = left <= 0 && /^@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(text);
    if (left > 0) {
      left -= text[0] === " " ? 2 : 1;
      lines.push({ kind: { "+": "added", "-": "removed" }[text[0]] ?? "same", text });
    } else if (hunk) {
      left = Number(hunk[1] ?? 1) + Number(hunk[3] ?? 1);
      lines.push({ kind: "gap", text: place(file) + (file in PLACES ? "" : `, line ${Math.max(1, hunk[2])}`) });
    } else if (text.startsWith("+++ ")) {
      file = text.slice(4);
    } else if (!text.startsWith("--- ")) {
      lines.push({ kind: "same", text });
    }
  }
  return lines;
}

// `whole` is for what the user is asked to accept, of which nothing may be out of sight.
export function Diff({ diff, whole }) {
  const [open, setOpen] = useState(false);
  const lines = diffLines(diff);
  const shown = whole || open || lines.length <= DIFF_LINES + 2 ? lines : lines.slice(0, DIFF_LINES);
  return h(
    "div",
    { className: "hsi-diff" },
    shown.map(({ kind, text }, key) => h("div", { key, className: `hsi-${kind}` }, text)),
    shown !== lines &&
      h("button", { type: "button", onClick: () => setOpen(true) }, `Show all ${number(lines.length)} lines`),
  );
}
