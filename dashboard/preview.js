// The button that starts a dry run. The run's state is the server's, so a reloaded page picks it up.
import { Action, Alert, count, h, Quiet, sentence, useEffect, useState, when } from "./ui.js";

const POLL_MS = 1000;

export function usePreview(api, onEnd) {
  const [state, setState] = useState(null);
  const [error, setError] = useState("");
  const [starting, setStarting] = useState(false);
  const running = state?.status === "running";

  useEffect(() => void api.preview().then(setState, () => {}), [api]);
  useEffect(() => {
    if (!running) return;
    let live = true;
    const timer = setTimeout(async () => {
      const next = await api.preview().catch(() => ({ ...state, step: "waiting for the dashboard" }));
      if (!live) return;
      setState(next);
      if (next.status !== "running") onEnd();
    }, POLL_MS);
    return () => ((live = false), clearTimeout(timer));
  }, [state]);

  async function start() {
    setStarting(true);
    setError("");
    await api.startPreview().then(setState, (error) => setError(error.message));
    setStarting(false);
  }
  return { state, error, start, starting, busy: starting || running };
}

export function PreviewButton({ busy, start }) {
  const title = "Reads your new chats with the model and fills the inbox. It changes nothing.";
  return h(Action, { primary: true, disabled: busy, onClick: start, title }, "Run a preview");
}

export function PreviewStatus({ state, error, starting, busy, lastRunAt }) {
  if (busy) {
    const seconds = starting ? 0 : Math.max(0, Math.round(Date.now() / 1000 - state.at));
    return h(
      "div",
      null,
      h(Quiet, null, h("span", { role: "status" }, `Preview: ${starting ? "starting" : state.step}`), ` · ${seconds} s`),
      h("div", { className: "hsi-meter hsi-moving", role: "progressbar", "aria-label": "Preview" }, h("i")),
    );
  }
  if (error) return h(Alert, null, `The preview did not start: ${error}`);
  if (!state || state.status === "none" || state.at < lastRunAt) return null; // a later run has outdated it
  if (state.status === "failed") return h(Alert, null, `The preview of ${when(state.at)} failed: ${state.error}`);
  const found = state.status === "ok" ? `${count(state.changes, "change")}, for ${count(state.tokens, "token")}` : "nothing new";
  const rest = state.backlog ? [`${count(state.backlog, "item")} did not fit its budget`] : [];
  const said = [`the preview of ${when(state.at)} found ${found}`, ...rest, ...state.notices];
  return h(Quiet, { role: "status" }, said.map((text) => `${sentence(text)}. `).join(""));
}
